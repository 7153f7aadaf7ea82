"""The words by which people head their columns and name their species."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from trapd.office.sheets.cells import spelled
from trapd.office.sheets.files import header_key
from trapd.species import TARGETS, UNIDENTIFIED, species_key

Measure = Literal["totals", "rates", "cumulative"]
# These hold sites, so each that a file has is part of a trap's name.
AREAS = "field farm grower village town township county 地块 农场 村 村名 乡镇 县 区县".split()
_TOWNSHIPS = ("town", "township", "乡镇")
_COUNTIES = ("county", "县", "区县")
_NUMBERED_TRAP = re.compile(
    r"(诱捕器|(?<![a-z])trap)[ #-]*(\d{1,2}(?!\d)|[一二三四五]|(?<= )[a-e](?![a-z]))号?"
    r"|(?<!\d)(\d{1,2}|[一二三四五])号(诱捕器|盆|灯)"
)
# Where a file has several other headers of one role, the first in this list is used.
_HEADERS = {
    "trap": "trap trap_id trap_name trap_no trap_number device 诱捕器 诱捕器编号 诱捕器名称 "
    "诱捕器号 设备 设备编号 设备名称 测报灯 编号",
    "site": "site site_name site_id location station place 站点 站点名称 站名 监测点 监测点名称 "
    "监测站点 测报点 测报站 调查点 调查地点 诱捕点 地点 点位 " + " ".join(AREAS),
    "type": "trap_type type 诱捕器类型 诱捕方式 类型",
    "date": "date date_stop date_end end_date stop_date check_date date_checked collection_date "
    "date_collected sample_date event_date week_ending ended_at end to checked datetime 日期 "
    "调查日期 结束日期 截止日期 检查日期 收虫日期 监测日期 诱捕日期 调查时间 时间 period 时段 "
    "调查时段",
    "start": "start date_start start_date started_at from date_set set_date 开始日期 起始日期 "
    "放置日期",
    "nights": "nights trap_nights days days_off days_out 夜数 天数 诱捕天数 诱集天数 间隔天数",
    "year": "year 年 年份 年度",
    "month": "month 月 月份",
    "day": "day 日",
    "species": "species pest insect scientific_name 虫种 种类 物种 害虫 害虫名称 害虫种类 虫名 "
    "昆虫名称",
    "part": "sex race strain time time_of_day 性别 雌雄 品系 小种 时刻",
    "count": "count catch moths total number n individual_count 数量 虫量 诱虫量 诱蛾量 蛾量 "
    "诱虫数 诱捕量 诱捕数量 头数 虫数 合计",
    "rate": "rate per_night moths_per_night count_per_night per_day moths_per_day 日均虫量 "
    "日均诱蛾量 日均诱虫量 每夜虫量 每晚虫量",
    "latitude": "lat_decimal decimal_latitude latitude lat 纬度 北纬 南纬",
    "longitude": "long_decimal lon_decimal decimal_longitude longitude long lon lng 经度 东经 西经",
}
ROLES = tuple(_HEADERS)
_ROLE_OF = {
    header_key(header): (role, rank)
    for role, headers in _HEADERS.items()
    for rank, header in enumerate(headers.split())
}
# Those that `species_key` lacks. The first two are the sisters of Asian species that share a key.
_OTHER_SPECIES = {
    ("corn_borer", "Ostrinia nubilalis"): "ECB, European corn borer, 欧洲玉米螟",
    ("bollworm", "Helicoverpa zea"): "CEW, corn earworm, 美洲棉铃虫",
    ("corn_borer", "Ostrinia furnacalis"): "ACB, Asian corn borer, 亚洲玉米螟",
    ("bollworm", "Helicoverpa armigera"): "cotton bollworm, 棉铃虫",
    ("armyworm", "Mythimna separata"): "oriental armyworm, 黏虫, 粘虫",
    ("beet_armyworm", "Spodoptera exigua"): "BAW",
    ("fall_armyworm", "Spodoptera frugiperda"): "FAW, fall armyworm, 草地贪夜蛾",
    ("western_bean_cutworm", "Striacosta albicosta"): "WBC, western bean cutworm",
    ("black_cutworm", "Agrotis ipsilon"): "BCW, black cutworm, 小地老虎",
    ("true_armyworm", "Mythimna unipuncta"): "TAW, true armyworm",
}
_SPECIES_OF = {
    header_key(name): found
    for found, names in _OTHER_SPECIES.items()
    for name in (found[1], *names.split(","))
}
_BRACKETS = re.compile(r"[(\[【](.*?)[)\]】]")
_UNITS = re.compile(
    r"(?:[ /.,#·]|per|of|no|n|number|counts?|catch|total|moths?|adults?|individuals|ind|pcs|trap"
    r"|week|wk|pheromone|light|头|只|个|台|盆|灯|周|候|诱捕器|成虫|数量|单位:|性诱|灯诱)*"
)
_PER_NIGHT = re.compile(r"(per|/)[ _]?(night|day|夜|晚|天|日)|每[夜晚天日]|日均")
_CUMULATIVE = re.compile(
    r"累[计积]|\b(ac)?cum(ulat\w+|\b\.?)|(running|season) total|(total )?to date|\bytd\b"
)
_TOTAL = re.compile(
    r".*([合总小共累]计|平均值?|汇总):?|[合总小]计.*|全[县市区省镇乡]|(.*\W)?(sub)?totals?(\W.*)?"
    r"|sum|mean|average|all( traps| sites| species)?"
)
_MEASURE = re.compile(
    r"([ _](count|catch|moths|total)|/?头|数量|[虫蛾]量|成虫|[合小]计)+$|^(数量|诱?[虫蛾]量|count )"
)
_PART = re.compile(r"(?<=ecb)[ _-]?[ez]$|[ _(-]*(\b|_)(fe)?males?\b\)?|\(?[雌雄♀♂][蛾虫]?\)?")
_LIKE_A_PEST = re.compile(
    r"(?!.*(total|all_|合计|总|诱)).{2,}(moth|borer|worm|looper|蛾|螟|虫|地老虎)"
)


class Species(NamedTuple):
    """`taxon` is the scientific name where the label settles it. A `part` is a race or a sex."""

    key: str
    taxon: str | None = None
    part: bool = False


def role_of(header: str) -> str | None:
    return _entry(header)[0]


def rank_of(header: str) -> int:
    """Among the headers of its role."""
    return _entry(header)[1]


def _entry(header: str) -> tuple[str | None, int]:
    bare = _BRACKETS.sub("", _words(header))
    names = (bare, _CUMULATIVE.sub("", bare), re.sub(r"(?<=[a-z])[ °]+([nsew]|west)$", "", bare))
    return next((_ROLE_OF[key] for key in map(header_key, names) if key in _ROLE_OF), (None, 0))


def is_township(header: str) -> bool:
    return header_key(header) in _TOWNSHIPS


def is_wider_than_a_site(header: str) -> bool:
    return header_key(header) in (*_TOWNSHIPS, *_COUNTIES)


def numbered_trap(header: str) -> tuple[str, str] | None:
    """The trap in a header such as `bollworm (trap 2)`, and the header's other words."""
    text = _words(header)
    found = _NUMBERED_TRAP.search(text)
    if not found:
        return None
    rest = re.sub(r"[(\[【] *[)\]】]", "", text.replace(found[0], " "))
    return found[0], rest.strip(" -/:")


def measure_of(label: str) -> Measure | None:
    """None if it does not say."""
    if _CUMULATIVE.search(_words(label)):
        return "cumulative"
    return "rates" if _PER_NIGHT.search(_words(label)) else None


def is_total(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(re.sub(r"(?<=[一-鿿]) +", "", _words(cell))))


def remark_in(label: str) -> str | None:
    """What stands in brackets and is neither a unit nor the species again, such as (larvae)."""
    for remark in _BRACKETS.findall(_PART.sub("", _words(label))):
        rest = _CUMULATIVE.sub("", _PER_NIGHT.sub("", remark))
        if _UNITS.sub("", rest) and not species_of(rest):
            return remark
    return None


def species_of(label: str, known: Collection[str] = ()) -> Species | None:
    """None unless it is a pest's name. `known` has the keys that a store holds already."""
    whole = _PART.sub("", spelled(label[:100]))
    part = whole != spelled(label[:100])
    bare = _CUMULATIVE.sub("", _PER_NIGHT.sub("", _BRACKETS.sub("", _words(whole))))
    name = _MEASURE.sub("", bare.strip()).strip()
    key = species_key(name)
    if found := _SPECIES_OF.get(header_key(name)):
        return Species(*found, part)
    if key in (*TARGETS, UNIDENTIFIED) or key in known or _LIKE_A_PEST.fullmatch(key):
        # A digit is a class of the paper's labels, which means nothing in a table.
        return None if name.isdecimal() else Species(key, None, part)
    return None


def _words(text: str) -> str:
    return spelled(text[:100]).replace("_", " ")
