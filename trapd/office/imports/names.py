"""The words by which people head their columns and name their species."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from trapd.office.sheets import header_key
from trapd.species import TARGETS, UNIDENTIFIED, species_key

# Where a file has several headers of one role, the first in this list is used.
_HEADERS = {
    "trap": "trap trap_id trap_name trap_no trap_number device 诱捕器 诱捕器编号 诱捕器名称 "
    "诱捕器号 设备 设备编号 设备名称 测报灯 编号",
    "site": "site site_name site_id location station field farm place 站点 站点名称 站名 监测点 "
    "监测点名称 监测站点 测报点 测报站 调查点 调查地点 诱捕点 地点 点位 地块",
    "type": "trap_type type 诱捕器类型 诱捕方式 类型",
    "date": "date date_stop date_end end_date stop_date check_date date_checked collection_date "
    "date_collected sample_date event_date week_ending ended_at end to checked datetime 日期 "
    "调查日期 结束日期 截止日期 检查日期 收虫日期 监测日期 诱捕日期 调查时间 时间",
    "start": "start date_start start_date started_at from date_set set_date 开始日期 起始日期 "
    "放置日期",
    "nights": "nights trap_nights days days_off days_out 夜数 天数 诱捕天数 诱集天数 间隔天数",
    "year": "year 年 年份 年度",
    "month": "month 月 月份",
    "day": "day 日",
    "species": "species pest insect scientific_name 虫种 种类 物种 害虫 害虫名称 害虫种类 虫名 "
    "昆虫名称",
    "count": "count catch moths total number n individual_count 数量 虫量 诱虫量 诱蛾量 蛾量 "
    "诱虫数 诱捕量 诱捕数量 头数 虫数 合计",
    "rate": "rate per_night moths_per_night count_per_night per_day moths_per_day 日均虫量 "
    "日均诱蛾量 日均诱虫量 每夜虫量 每晚虫量",
    "latitude": "lat_decimal decimal_latitude latitude lat 纬度 北纬",
    "longitude": "long_decimal lon_decimal decimal_longitude longitude long lon lng 经度 东经",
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
_UNIT = re.compile(r"\(.*?\)|\[.*?\]")
_PER_NIGHT = re.compile(r"(per|/)[ _]?(night|day|夜|晚|天|日)|每[夜晚天日]|日均")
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


def role_of(header: str) -> tuple[str, int] | None:
    """With its rank among the role's headers."""
    return _ROLE_OF.get(header_key(_UNIT.sub("", _folded(header))))


def says_per_night(header: str) -> bool:
    return bool(_PER_NIGHT.search(_folded(header)))


def species_of(label: str, known: Collection[str] = ()) -> Species | None:
    """None unless it is a pest's name. `known` has the keys that a store holds already."""
    whole = _PART.sub("", _folded(label))
    name = _MEASURE.sub("", _PER_NIGHT.sub("", _UNIT.sub("", whole)).strip(" _")).strip()
    part, key = whole != _folded(label), species_key(name)
    if found := _SPECIES_OF.get(header_key(name)):
        return Species(*found, part)
    if key in (*TARGETS, UNIDENTIFIED) or key in known or _LIKE_A_PEST.fullmatch(key):
        # A digit is a class of the paper's labels, which means nothing in a table.
        return None if name.isdecimal() else Species(key, None, part)
    return None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:100]).casefold().strip()
