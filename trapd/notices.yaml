# The wording of each notice. A program may rely on a code and on the names of its arguments.
# Each language has the same arguments, written as for Python's str.format.

# Pest alerts
flight_begun:
  en: "A flight of {species} has begun: {per_night:.1f} moths a night, up from {trough:.1f}. Start scouting for eggs and young larvae."
  zh: "{species}成虫始发：每夜 {per_night:.1f} 头，此前为 {trough:.1f} 头。请开始田间查卵和低龄幼虫。"
surge:
  en: "A surge of {species} moths: {per_night:.1f} a night, up from {before:.1f}. {advice}."
  zh: "{species}虫量突增：每夜 {per_night:.1f} 头，此前为 {before:.1f} 头。{advice}。"
look_at_photo:
  en: "Look at the tray's photo"
  zh: "请查看接虫盘照片"
scout_soon:
  en: "Scout within days"
  zh: "请在几天内下田调查"
peak_passed:
  en: "The {species} flight has passed its peak: {per_night:.1f} moths a night, down from {peak:.1f}. Its larvae are hatching, so keep scouting."
  zh: "{species}成虫高峰已过：每夜 {per_night:.1f} 头，高峰时为 {peak:.1f} 头。幼虫正在孵化，请继续田间调查。"
threshold:
  en: "{per_night:.1f} {species} moths a night reach your threshold of {threshold:g}. Scout now."
  zh: "{species}每夜 {per_night:.1f} 头，已达到所设阈值 {threshold:g} 头。请立即下田调查。"
grade:
  en: "Grade {grade} of 5 for {species}: {per_night:.1f} moths a night."
  zh: "{species}每夜 {per_night:.1f} 头，为 {grade} 级（共 5 级）。"
unnamed:
  en: "{moths} moths of {day} have no name, and could be a pest's flight or pass your threshold. Review the reading, and name them."
  zh: "{day} 有 {moths} 头蛾尚未定名，可能是害虫成虫盛发，或已超过所设阈值。请复核该记录并为其定名。"
rising_nearby:
  en: "Catches are rising at the traps nearby too."
  zh: "附近诱捕器的诱蛾量也在上升。"
count_uncertain:
  en: "The count is uncertain: it lies between {lower:.1f} and {upper:.1f} a night."
  zh: "计数不确定：每夜在 {lower:.1f} 到 {upper:.1f} 头之间。"
lure_was_old:
  en: "The lure was past its life, so more moths may be flying."
  zh: "诱芯已过有效期，实际虫量可能更多。"
name_provisional:
  en: "The name is provisional: this trap has not been taught the species."
  zh: "种名为暂定：本设备尚未学习该种类。"

# Forecasts. An argument whose name ends in _day is a date, and is shown without its year.
window:
  en: "{first_day} to {last_day}"
  zh: "{first_day}至 {last_day}"
sentences:
  en: "{parts}"
  zh: "{parts}"
this_flight:
  en: "This flight has its middle around {middle_day}."
  zh: "本次蛾峰的高峰日在 {middle_day}前后。"
eggs_are_laid:
  en: "Eggs are laid from {days}."
  zh: "产卵盛期为 {days}。"
eggs_are_still_laid:
  en: "Eggs are being laid, until {last_day}."
  zh: "正值产卵盛期，将持续至 {last_day}。"
eggs_hatch:
  en: "Eggs hatch from {days}, most around {middle_day}. Scout for young larvae then."
  zh: "卵孵化盛期为 {days}，高峰在 {middle_day}前后，请届时下田调查低龄幼虫。"
eggs_still_hatch:
  en: "Eggs are hatching, until {last_day}. Scout for young larvae now."
  zh: "正值卵孵化盛期，将持续至 {last_day}，请尽快下田调查低龄幼虫。"
third_instar:
  en: "Larvae reach the third instar around {middle_day}, so scout before that."
  zh: "幼虫在 {middle_day}前后进入三龄，请在此之前完成调查。"
next_flight:
  en: "The next flight is expected around {middle_day} ({days})."
  zh: "下一代成虫高峰预计在 {middle_day}前后（{days}）。"
model_tested:
  en: "The model is tested on flights only."
  zh: "模型仅用蛾峰验证过。"
model_untested:
  en: "The model is untested."
  zh: "模型未经验证。"
nothing_ahead:
  en: "No date lies ahead."
  zh: "近期没有需要调查的日期。"
no_constants:
  en: "No date: there are no sound degree-day constants for this species."
  zh: "无法预测：该种类没有可靠的发育起点温度和有效积温。"
no_recent_counts:
  en: "No date: there is no count in the last {days} days."
  zh: "无法预测：最近 {days} 天没有诱蛾数据。"
no_clear_flight:
  en: "No date: too few moths for a clear flight ({moths} caught). A flight needs a peak and at least {least} moths."
  zh: "无法预测：诱蛾量太少或没有明显蛾峰（共 {moths} 头）。蛾峰至少需要 {least} 头。"
forecast_failed:
  en: "No date: this trap's readings could not be worked out. The log says why."
  zh: "无法预测：该诱捕器的记录无法计算，原因见日志。"
no_temperatures:
  en: "No date: {cause}"
  zh: "无法预测：{cause}"
none_since_flight:
  en: "there are no temperatures for this place since the flight."
  zh: "缺少当地蛾峰以来的气温数据。"
station_too_far:
  en: "the station {source} is too far away, at {km} km. Add temperatures from within {most} km."
  zh: "气象站 {source} 距此 {km} 公里，距离太远。请添加 {most} 公里以内的气温数据。"
station_is_far:
  en: "The station is {km} km away, so the dates may be off by some days."
  zh: "气象站距此 {km} 公里，日期可能偏差几天。"
station_has_no_place:
  en: "The station has no place, so it is not known whether it is near enough."
  zh: "气象站未填位置，无法判断其距离是否太远。"
from_flight:
  en: "From a flight of {moths} moths, with its middle on {middle_day}."
  zh: "依据：蛾峰共 {moths} 头，高峰日为 {middle_day}。"
from_flight_under_way:
  en: "From a flight that is still under way, with {moths} moths so far, so the dates may move later."
  zh: "依据：蛾峰尚未结束，目前共 {moths} 头，日期可能后移。"
counts_are_old:
  en: "There is no count after {last_day}."
  zh: "{last_day}之后没有诱蛾数据。"
from_temperatures:
  en: "Temperatures are from {source} up to {last_day}."
  zh: "气温来自 {source}，截至 {last_day}。"
from_old_temperatures:
  en: "The temperatures from {source} end on {day}, before this flight."
  zh: "来自 {source} 的气温截至 {day}，早于本次蛾峰。"
then_earlier_years:
  en: "Later days take the mean of earlier years ({years})."
  zh: "此后采用往年（{years} 年）同期平均值。"
then_last_days:
  en: "There are no earlier years, so later days take the mean of the last two weeks."
  zh: "没有往年数据，此后采用最近两周的平均值。"
days_missing:
  en: "Days with no temperatures ({days}) are estimated, which widens the intervals."
  zh: "有 {days} 天缺少气温，已作估算，区间因此变宽。"
from_model:
  en: "The model is for {name}."
  zh: "采用 {name} 的模型。"
from_untested_model:
  en: "The model is for {name}, and has not been tested against trap counts."
  zh: "采用 {name} 的模型，尚未用诱蛾数据验证。"
no_time_before_laying:
  en: "It has no time before laying, so the dates may be a few days early."
  zh: "该模型不含产卵前期，日期可能偏早几天。"
too_wide:
  en: "A stage whose dates would span over {days} days has none, so keep scouting each week."
  zh: "日期跨度超过 {days} 天的虫态不给出日期，请坚持每周下田调查。"
too_little_heat:
  en: "Later stages have no date: too little heat is known or expected this season."
  zh: "本季已知及预计的积温不足，之后的虫态无法给出日期。"
migrants_come_sooner:
  en: "Moths from far away can bring a flight sooner."
  zh: "外地迁入的成虫可能使下一个蛾峰提前。"
migrant_flight:
  en: "The species migrates, so its next flight has no date."
  zh: "该种类为迁飞性害虫，无法预测下一个蛾峰。"
in_the_east:
  en: "in the east"
  zh: "东部"
in_the_north_east:
  en: "in the north-east"
  zh: "东北部"
in_the_north:
  en: "in the north"
  zh: "北部"
in_the_north_west:
  en: "in the north-west"
  zh: "西北部"
in_the_west:
  en: "in the west"
  zh: "西部"
in_the_south_west:
  en: "in the south-west"
  zh: "西南部"
in_the_south:
  en: "in the south"
  zh: "南部"
in_the_south_east:
  en: "in the south-east"
  zh: "东南部"
open_meteo_credit:
  en: "Weather data by Open-Meteo.com (CC BY 4.0)."
  zh: "气象数据来自 Open-Meteo.com（CC BY 4.0）。"

# Weather files and stations
weather_columns:
  en: "{file}: it needs the columns date, tmax and tmin, once each and in one unit. Choose them (--column tmax=HEADER). It has: {found}"
  zh: "{file}：需要日期、最高气温、最低气温各一列，且单位相同。请选择这些列（--column tmax=表头）。现有的列：{found}"
weather_no_unit:
  en: "{file}: the temperatures have no unit, or more than one. Say which it is (--unit c, f, tenths-c or tenths-f)."
  zh: "{file}：气温没有单位，或单位不止一种。请指定单位（--unit c、f、tenths-c 或 tenths-f）。"
weather_misread:
  en: "{problem}. Lines like this: {lines}. Check the unit (--unit c, f, tenths-c or tenths-f) and the columns."
  zh: "{problem}。这样的行共 {lines} 行。请检查单位（--unit c、f、tenths-c 或 tenths-f）和各列的含义。"
weather_stations:
  en: "{file}: the column {header} names several stations. Save a file for each."
  zh: "{file}：“{header}”列中有多个气象站。请每站单独存一个文件。"
weather_other_station:
  en: "{file} has other temperatures than the station {station} has for the same days. Give the station's name (--name NAME): a new one, or {station} to replace its days."
  zh: "{file} 的气温与气象站 {station} 同日的气温不同。请填写气象站名称（--name 名称）：填新名称则新建，填 {station} 则替换其数据。"
weather_no_days:
  en: "{file}: no day has both its highest and its lowest temperature"
  zh: "{file}：没有一天同时有最高和最低气温"
weather_bad_line:
  en: "{file}, line {line}: {problem}"
  zh: "{file} 第 {line} 行：{problem}"
weather_row_too_long:
  en: "it has more cells than the header; put a number with a decimal comma in quotes"
  zh: "单元格比表头多；含逗号的数字请加引号"
weather_day_twice:
  en: "{day} is given twice, with other temperatures; keep one station and one row a day"
  zh: "{day} 出现两次且气温不同；请只保留一个站点，每天一行"
weather_zeros:
  en: "both temperatures are 0, which stations write when they did not measure"
  zh: "最高和最低气温都是 0，这通常表示缺测"
weather_spike:
  en: "{day} is over {degrees} °C away from the days before and after it"
  zh: "{day} 与前后两天相差超过 {degrees} °C"
not_air_temperature:
  en: "{degrees:g} {unit} cannot be the air's temperature; check the value and its unit"
  zh: "{degrees:g} {unit} 不可能是气温，请检查数值和单位"
lowest_over_highest:
  en: "the lowest temperature ({low:g}) is above the highest ({high:g})"
  zh: "最低气温（{low:g}）高于最高气温（{high:g}）"
station_name:
  en: "station: give a name of up to 60 letters, such as north"
  zh: "气象站：请填写不超过 60 个字的名称，例如“北站”"
station_place:
  en: "place: give the latitude and then the longitude in degrees, such as 43.12,-77.68"
  zh: "位置：请先填纬度、再填经度（单位为度），例如 43.88,125.32"

# Changes of an alert
withdrawn:
  en: "Withdrawn: {alert}. The counts no longer show it."
  zh: "已撤回：{alert}。现有计数已不支持该警报。"
withdrawn_nearby:
  en: "Withdrawn: {alert}. The counts here and at the traps nearby no longer show it."
  zh: "已撤回：{alert}。本点及附近诱捕器的现有计数已不支持该警报。"
withdrawn_counts_gone:
  en: "Withdrawn: {alert}. Counts that it rested on were taken back, so it is not known whether it was true."
  zh: "已撤回：{alert}。其所依据的计数已被撤销，目前无法判断虫情。"
withdrawn_threshold:
  en: "Withdrawn: {alert}. The threshold was changed or removed, and the moths were still caught."
  zh: "已撤回：{alert}。阈值已修改或取消，但这些成虫确已诱到。"
withdrawn_grade:
  en: "Withdrawn: {alert}. A count, the crop's stage or the table of advice was changed."
  zh: "已撤回：{alert}。计数、作物生育期或建议表已更改。"
withdrawn_lure:
  en: "Withdrawn: {alert}. A change of lure was logged, which can explain it."
  zh: "已撤回：{alert}。已登记更换诱芯，虫量变化可能由此引起。"
alert_of_flight:
  en: "the alert that a flight of {species} had begun"
  zh: "{species}成虫始发警报"
alert_of_surge:
  en: "the alert of a surge of {species} moths"
  zh: "{species}虫量突增警报"
alert_of_peak:
  en: "the alert that the {species} flight had passed its peak"
  zh: "{species}成虫高峰已过警报"
alert_of_unnamed:
  en: "the call to name moths"
  zh: "待定名警报"
alert_of_grade:
  en: "the alert that {species} moths were at grade {grade}"
  zh: "{species} {grade} 级警报"
alert_of_threshold:
  en: "the alert that {species} moths had reached your threshold"
  zh: "{species}达到阈值警报"
mended:
  en: "Mended. It was: {fault}"
  zh: "已恢复。此前的故障：{fault}"

# Lures
lure_worn_out:
  en: "lure: the {species} lure is at the end of its life; change it"
  zh: "诱芯：{species}诱芯即将失效，请更换"
lure_expired:
  en: "lure: the {species} lure expired on {day}, so a zero means nothing; change it"
  zh: "诱芯：{species}诱芯已于 {day} 失效，诱蛾量为零不代表没有虫，请更换"
lure_not_fitted:
  en: "lure: the log has no {species} lure in the trap, so none can be taken out"
  zh: "诱芯：记录显示诱捕器内没有{species}诱芯，无法取出"
lure_fitted_later:
  en: "lure: the log has a new {species} lure on {day}; give a later day, or first delete that entry"
  zh: "诱芯：记录显示 {day} 装入了新的{species}诱芯，请填写更晚的日期，或先删除该条记录"
lure_day_impossible:
  en: "lure: {day} is in the future, or too long ago; today is {today}"
  zh: "诱芯：{day} 尚未到来或过于久远，今天是 {today}"
lure_expires_soon:
  en: "lure: the {species} lure lasts until {day}; change it by then"
  zh: "诱芯：{species}诱芯有效期至 {day}，请在此之前更换"

# The camera
camera_problem:
  en: "camera: {problem}"
  zh: "相机：{problem}"
camera_login_refused:
  en: "camera: {place} refused the login (HTTP {status}); check camera.username and camera.password"
  zh: "相机：{place} 拒绝登录（HTTP {status}），请检查 camera.username 和 camera.password"
camera_http_error:
  en: "camera: {place} answered HTTP {status}; check camera.url"
  zh: "相机：{place} 返回 HTTP {status}，请检查 camera.url"
camera_too_slow:
  en: "camera: {place} was too slow to send a photo in {seconds:g} s; check its cable, or raise camera.timeout_seconds"
  zh: "相机：{place} 未能在 {seconds:g} 秒内传完照片，请检查线缆，或调大 camera.timeout_seconds"
camera_sends_too_much:
  en: "camera: {place} sent more than the limit of {mb} MB; camera.url must be a snapshot, not a stream"
  zh: "相机：{place} 发送的数据超过 {mb} MB 上限，camera.url 必须是抓拍地址，不能是视频流"
camera_no_answer:
  en: "camera: no answer from {place} in {seconds:g} s; check its power and camera.url"
  zh: "相机：{place} 在 {seconds:g} 秒内没有响应，请检查电源和 camera.url"
camera_not_trusted:
  en: "camera: the certificate of {place} is not trusted; check camera.ca_file and the clock"
  zh: "相机：{place} 的证书不受信任，请检查 camera.ca_file 和时钟"
camera_broke_off:
  en: "camera: {place} broke off and the photo is truncated; check its power and cable"
  zh: "相机：{place} 中途断开，照片不完整，请检查电源和线缆"
camera_unreachable:
  en: "camera: cannot connect to {place}; check its power and camera.url"
  zh: "相机：无法连接 {place}，请检查电源和 camera.url"
camera_no_gstreamer:
  en: "camera: no gst-launch-1.0; install gstreamer1.0-tools"
  zh: "相机：找不到 gst-launch-1.0，请安装 gstreamer1.0-tools"
camera_sensor_silent:
  en: "camera: no frame from sensor {sensor} in {seconds:g} s; run `sudo systemctl restart nvargus-daemon`"
  zh: "相机：传感器 {sensor} 在 {seconds:g} 秒内没有画面，请运行 `sudo systemctl restart nvargus-daemon`"
stopped_early:
  en: "it stopped early"
  zh: "提前停止"
camera_gstreamer_failed:
  en: "camera: GStreamer failed ({cause}); check the ribbon and camera.size"
  zh: "相机：GStreamer 出错（{cause}），请检查排线和 camera.size"
check_usb_camera:
  en: "{device}; check its cable and camera.device"
  zh: "{device}，请检查线缆和 camera.device"
check_stream_camera:
  en: "{place}; check camera.url and its login"
  zh: "{place}，请检查 camera.url 及其账号密码"
camera_no_frame:
  en: "camera: no frame in {seconds:g} s from {source}"
  zh: "相机：{seconds:g} 秒内没有收到画面，来源是 {source}"
camera_damaged_frame:
  en: "camera: a damaged frame from {source}"
  zh: "相机：画面已损坏，来源是 {source}"
camera_picamera2_failed:
  en: "camera: picamera2 cannot start ({cause}); it needs Raspberry Pi OS, python3-picamera2 and a camera on its ribbon"
  zh: "相机：picamera2 无法启动（{cause}），需要 Raspberry Pi OS、python3-picamera2 以及接好排线的相机"
camera_ribbon_silent:
  en: "camera: no frame in {seconds:g} s; check the ribbon"
  zh: "相机：{seconds:g} 秒内没有画面，请检查排线"
camera_folder_empty:
  en: "camera: no new photo in {folder}; add one"
  zh: "相机：{folder} 中没有新照片，请放入一张"
camera_file_unreadable:
  en: "camera: cannot read {file} ({cause})"
  zh: "相机：无法读取 {file}（{cause}）"
camera_url_and_login:
  en: "camera.url and its login"
  zh: " camera.url 及其账号密码"
the_camera:
  en: "the camera"
  zh: "相机"
camera_bad_photo:
  en: "camera: {problem}; check {check}"
  zh: "相机：{problem}，请检查{check}"
camera_frozen:
  en: "camera: it is frozen, and repeats its last frame; restart it"
  zh: "相机：画面卡住，一直重复上一帧，请重启相机"
photo_wrong_size:
  en: "the photo is {width}x{height}, not camera.size; check its mode"
  zh: "照片为 {width}x{height}，与 camera.size 不符，请检查相机模式"

# A photo
photo_unreadable:
  en: "cannot read the photo: {cause}"
  zh: "无法读取照片：{cause}"
photo_damaged:
  en: "the photo is truncated or damaged ({cause})"
  zh: "照片不完整或已损坏（{cause}）"
photo_empty:
  en: "the photo is empty (0 bytes)"
  zh: "照片是空的（0 字节）"
photo_too_large:
  en: "the photo is over the limit of {mb} MB"
  zh: "照片超过 {mb} MB 上限"
photo_too_many_pixels:
  en: "the photo is over the limit of {megapixels} megapixels"
  zh: "照片超过 {megapixels} 百万像素上限"
photo_is_web_page:
  en: "this is a web page, such as a login page, not a photo"
  zh: "这是网页（例如登录页），不是照片"
photo_unknown_format:
  en: "this is not a JPEG, PNG, BMP, TIFF, WebP or HEIC photo"
  zh: "这不是 JPEG、PNG、BMP、TIFF、WebP 或 HEIC 照片"
photo_too_small:
  en: "the photo is only {width}x{height} pixels"
  zh: "照片只有 {width}x{height} 像素"
photo_too_coarse:
  en: "the photo is too coarse for its width in mm; check that, and use the full size"
  zh: "相对于画面宽度，照片分辨率太低，请核对宽度并使用最大分辨率"
photo_dark:
  en: "the photo is dark; check the lamp, and that nothing covers the lens"
  zh: "照片过暗，请检查补光灯以及镜头是否被遮挡"
photo_glare:
  en: "the photo is burnt out by glare; shade the tray, or lower the exposure"
  zh: "照片过曝，请为接虫盘遮光或降低曝光"
photo_no_detail:
  en: "the photo shows no detail, as through a fogged or blocked lens; wipe it"
  zh: "照片没有细节，镜头可能起雾或被遮挡，请擦拭"
photo_blurred:
  en: "the photo is blurred; wipe the lens and focus it"
  zh: "照片模糊，请擦拭镜头并重新对焦"
photo_partly_blocked:
  en: "part of the view is blocked; clear the lens and the tray"
  zh: "部分画面被遮挡，请清理镜头和接虫盘"
photo_broken_off:
  en: the lower part of the photo is missing; check the camera's cable and network
  zh: 照片下半部分缺失；请检查相机的线缆和网络
photo_smeared:
  en: "part of the photo is misted or smeared; wipe the lens"
  zh: "部分画面起雾或有污迹，请擦拭镜头"
photo_size_changed:
  en: "the photo's size has changed from {old_width}x{old_height} to {width}x{height}; check the camera's mode, or accept it with a service"
  zh: "照片尺寸从 {old_width}x{old_height} 变为 {width}x{height}，请检查相机模式，或做一次维护以接受此变化"
photo_is_test_card:
  en: "the camera sends a message or a test card, and no photo; check its video signal"
  zh: "相机发来的是提示文字或测试图，不是照片，请检查视频信号"
photo_lost_colour:
  en: "the photo has turned black and white; switch off the camera's night mode"
  zh: "照片变成了黑白，请关闭相机的夜视模式"
photo_colour_changed:
  en: "the tray's colour has changed; check the camera, or accept it with a service"
  zh: "接虫盘的颜色变了，请检查相机，或做一次维护以接受此变化"
camera_moved:
  en: "the camera has moved; aim it again, and accept the new view with a service"
  zh: "相机位置变了，请重新对准，并做一次维护以接受新的画面"
photo_no_colour:
  en: "the photo is black and white, so names may be wrong; switch off night mode"
  zh: "照片是黑白的，种名可能有误，请关闭夜视模式"
photo_misted:
  en: "part of the photo looks misted, so moths may be missed; wipe the lens"
  zh: "部分画面似乎起雾，可能漏计，请擦拭镜头"
photo_coarse:
  en: "the photo has few pixels, so moths may be missed; use the camera's full size"
  zh: "照片像素太少，可能漏计，请使用相机的最大分辨率"
width_unknown:
  en: "the photo's width is unknown; measure it on the field page, or set trap.photo_width_mm"
  zh: "画面宽度未知，请在“调试”页面测量，或设置 trap.photo_width_mm"
width_unlikely:
  en: "at a width of {width_mm:g} mm the moths would be {length_mm:.0f} mm long, so their names and count may be wrong; measure how wide the photo is"
  zh: "按 {width_mm:g} 毫米的画面宽度计算，蛾的体长为 {length_mm:.0f} 毫米，种名和头数可能有误，请测量画面宽度"
width_wrong:
  en: "width: {problem}, and run `trapctl recount --width-mm`"
  zh: "宽度：{problem}，然后运行 `trapctl recount --width-mm`"
counting_problem:
  en: "counting: {problem}"
  zh: "计数：{problem}"
photo_area_too_large:
  en: "at {width_mm:g} mm wide, this photo shows too large an area to count"
  zh: "按 {width_mm:g} 毫米宽计算，照片范围太大，无法计数"

# Counting and the model
counted_later:
  en: "{fault}. The photos are kept, and will be counted later"
  zh: "{fault}。照片已保存，稍后会补做计数"
no_answer:
  en: "no answer in {seconds:g} s"
  zh: "{seconds:g} 秒内没有响应"
crashed:
  en: "the process crashed"
  zh: "进程崩溃"
part_failed:
  en: "{part}: {problem}; check {check}"
  zh: "{part}：{problem}，请检查{check}"
its_power:
  en: "its power"
  zh: "其电源"
model_damaged:
  en: "model: {file} is damaged; install the model again"
  zh: "模型：{file} 已损坏，请重新安装模型"
model_too_new:
  en: "model: {file} has format {format}; upgrade trapd"
  zh: "模型：{file} 的格式为 {format}，请升级 trapd"
model_missing:
  en: "model: {file}: {cause}; give a bundle's folder"
  zh: "模型：{file}：{cause}，请指定模型包所在的文件夹"
model_unreadable:
  en: "model: {file}: {cause}"
  zh: "模型：{file}：{cause}"
model_not_json:
  en: "model: {file} is not JSON ({cause})"
  zh: "模型：{file} 不是 JSON 文件（{cause}）"
model_does_not_run:
  en: "model: {folder} does not run ({cause})"
  zh: "模型：{folder} 无法运行（{cause}）"
model_none_installed:
  en: "model: none has been installed, so there is none to go back from"
  zh: "模型：尚未安装过模型，无法回退"
cores_off:
  en: "counting: ONNX Runtime aborts while CPU cores are switched off ({cores}); run deploy/install.sh, whose trapd and trapctl work with cores off, or choose a power mode that has all cores on with `sudo nvpmodel -m N`"
  zh: "计数：部分 CPU 核心关闭时 ONNX Runtime 会中止（{cores}）。请运行 deploy/install.sh，它安装的 trapd 和 trapctl 不受影响；或用 `sudo nvpmodel -m N` 选择开启全部核心的功耗模式"
runtime_crashes:
  en: "counting: ONNX Runtime crashes on this board ({signal}); run the installer again, and if that does not help, send us the file from `trapctl report`"
  zh: "计数：ONNX Runtime 在此主板上崩溃（{signal}）。请重新运行安装程序；若仍无效，请把 `trapctl report` 生成的文件发给我们"
cores_on:
  en: "of {present}, only {online} are on"
  zh: "核心 {present} 中只有 {online} 开启"
no_lesson:
  en: "teaching: there is no lesson to undo; change a review on the page"
  zh: "学习：没有可撤销的学习内容，复核结果请在页面上修改"
lessons_damaged:
  en: "teaching: {file} is damaged; restore or delete it"
  zh: "学习：{file} 已损坏，请恢复或删除该文件"
hand_count_species:
  en: "hand count: this trap does not count {name}; use {known}"
  zh: "人工计数：本设备不统计 {name}；请使用 {known}"
hand_count_number:
  en: "hand count: give at least one count, from 0 to {most}"
  zh: "人工计数：请至少填写一个数量，范围为 0 至 {most}"
request_hand_count:
  en: "Check reading {sequence} against a hand count of {moths} moths"
  zh: "用人工计数的 {moths} 头核对第 {sequence} 条记录"
review_no_count:
  en: "review: this reading has no count to correct"
  zh: "复核：这次记录没有可修改的计数"
review_moth_changed:
  en: "That moth has changed. Check it again."
  zh: "这头蛾的记录已变动，请重新核对。"
review_needs_species:
  en: "Choose a species first."
  zh: "请先选择种类。"
review_counted_already:
  en: "No moth was added, since one is counted at that place already."
  zh: "该位置已有一头蛾计过数，因此没有补加。"
review_box_outside:
  en: "review: a box lies outside the photo"
  zh: "复核：有一个框超出了照片范围"

# The office's desk
request_correction:
  en: "Correct reading {sequence} (moths: {moths})"
  zh: "修改第 {sequence} 次记录（{moths} 头）"
request_photo:
  en: "Send the full photo of reading {sequence}"
  zh: "发送第 {sequence} 次记录的完整照片"
request_preview:
  en: "Send the small pictures of reading {sequence}"
  zh: "发送第 {sequence} 次记录的小图"
desk_no_reading:
  en: "The trap does not have that reading. Its storage or its id may have been changed."
  zh: "诱捕器上没有这次记录。它的存储卡或编号可能已更换。"
desk_photo_deleted:
  en: "The trap has no photo of that reading. It deletes old photos to save space."
  zh: "诱捕器上没有这次记录的照片。为节省空间，旧照片会被删除。"
desk_over_budget:
  en: "The trap's data budget for the last 30 days is used up. Ask again later, or raise `mqtt.monthly_mb`."
  zh: "诱捕器最近 30 天的流量额度已用完。请稍后再请求，或调高 `mqtt.monthly_mb`。"
desk_photo_waits:
  en: "Another full photo is being sent first."
  zh: "正在先发送另一张完整照片。"
desk_unknown_species:
  en: "The trap cannot read that species' name."
  zh: "诱捕器无法识别这个虫种名称。"
desk_conflict:
  en: "A person at the trap gave the moth another name. Settle it on the reading's page."
  zh: "现场人员给这头蛾定了另一个名称。请在该记录的页面上裁定。"

# Messages to people
message_title:
  en: "Moth traps: {traps}"
  zh: "诱捕器消息：{traps}"
message_title_many:
  en: "Moth traps: news of {traps} traps"
  zh: "诱捕器消息：共 {traps} 台设备"
message_title_office:
  en: "Moth traps: news of the office"
  zh: "诱捕器消息：办公室"
message_of_office:
  en: "The office, {moment}: {text}"
  zh: "办公室，{moment}：{text}"
message_broker_lost:
  en: "It does not hear its traps, so their alerts cannot reach you. The cause: {cause}"
  zh: "收不到诱捕器的消息，其警报暂时无法送达。原因：{cause}"
message_broker_back:
  en: "It hears its traps again. Any alerts that waited will follow."
  zh: "已恢复接收诱捕器的消息。积压的警报将随后送达。"
message_raised_again:
  en: "This alert holds again."
  zh: "此警报再次生效。"
message_line:
  en: "{trap}, {day}: {text}"
  zh: "{trap}，日期 {day}：{text}"
message_simulated:
  en: "(Simulated) {line}"
  zh: "（模拟）{line}"
message_overdue:
  en: "A reading is overdue. Check the trap's power and network."
  zh: "记录逾期未到。请检查设备的电源和网络。"
message_overdue_since:
  en: "A reading is overdue: the last was on {day}. Check the trap's power and network."
  zh: "记录逾期未到，上一次记录在 {day}。请检查设备的电源和网络。"
message_test_title:
  en: "Moth traps: a test"
  zh: "诱捕器消息：测试"
message_test:
  en: "This is a test. The office's alerts will reach you here."
  zh: "这是一条测试消息。办公室的警报将发送到这里。"
message_not_sent:
  en: "{service} did not take the message ({cause}); check the recipient's URL and the network"
  zh: "{service} 未接收消息（{cause}），请检查接收人的 URL 和网络"
message_host_unknown:
  en: "the server's name was not found"
  zh: "找不到该服务器的域名"
message_certificate:
  en: "the server's certificate is not trusted"
  zh: "服务器的证书不受信任"
message_login_refused:
  en: "the user name or the password was refused"
  zh: "用户名或密码被拒绝"
message_no_answer:
  en: "the server gave no answer in time"
  zh: "服务器未及时应答"
recipient_url_unclear:
  en: "recipient: it is not clear where the password ends; write each / in it as %2F, and any @ after the host as %40"
  zh: "接收人：无法确定密码在何处结束，请将密码中的 / 写成 %2F，主机名之后的 @ 写成 %40"
recipient_url_unknown:
  en: "recipient: that is no URL that Apprise knows; give one such as mailtos://user:password@host?to=ADDRESS, wecombot://KEY, dingtalk://TOKEN or jsons://host/path"
  zh: "接收人：Apprise 无法识别该 URL，请使用如 mailtos://user:password@host?to=ADDRESS、wecombot://KEY、dingtalk://TOKEN 或 jsons://host/path 的格式"
recipient_name_wrong:
  en: "recipient: give a name of up to 60 letters, digits and spaces; the URL goes apart from it"
  zh: "接收人：名称最多 60 个字符，可用文字、数字和空格；接收地址须另外填写"
recipient_url_too_long:
  en: "recipient: the URL is over the limit of {most} characters"
  zh: "接收人：接收地址超过了 {most} 个字符的上限"
recipient_trap_unknown:
  en: "recipient: the office knows no trap {trap}; check its id on the dashboard"
  zh: "接收人：办公室没有设备 {trap}，请在看板上核对编号"
area_unknown:
  en: "area: no trap lies in {area}; give a trap its area on the dashboard"
  zh: "区域：{area} 内没有诱捕器，请在看板上为诱捕器填写区域"
token_name_wrong:
  en: "token: give it a name of up to 64 letters, digits, - _ and ., with no spaces"
  zh: "令牌：名称最多 64 个字符，可含字母、数字、- _ 和 .，不能有空格"
token_name_taken:
  en: "token: one is called {name} already; revoke it, or give another name"
  zh: "令牌：已有名为 {name} 的令牌，请先撤销它，或换一个名称"
token_unknown:
  en: "token: none is called {name}"
  zh: "令牌：没有名为 {name} 的令牌"
too_many_rows:
  en: "That is more than {most} rows. Choose an area or a trap, or use `trapctl export`."
  zh: "行数超过 {most}。请选择一个区域或一个诱捕器，或使用 `trapctl export`。"
recipient_trap_misspelt:
  en: "recipient: the office knows no trap {trap}; did you mean {meant}?"
  zh: "接收人：办公室没有设备 {trap}，是否是 {meant}？"
recipient_unknown:
  en: "recipient: there is none of that name; see `trapctl office notify list`"
  zh: "接收人：没有这个名称的接收人，可用 `trapctl office notify list` 查看"
recipients_damaged:
  en: "recipients: {file} is damaged; restore it, or delete it and add them again"
  zh: "接收人：{file} 已损坏，请恢复该文件，或删除后重新添加"

# Lessons and models from the office
request_lesson:
  en: "Learn the lesson {name}"
  zh: "学习样本集 {name}"
request_lesson_back:
  en: "Forget the lesson {name}"
  zh: "撤回样本集 {name}"
request_model:
  en: "Try the model {name}"
  zh: "试用模型 {name}"
request_model_back:
  en: "Give up the model {name}"
  zh: "撤回模型 {name}"
archive_too_large:
  en: "file: over the limit of {files} files or {mb} MB, packed or unpacked"
  zh: "文件：超过 {files} 个文件或 {mb} MB 的上限（解压前后均计）"
archive_damaged:
  en: "file: it is damaged, locked with a password, or no plain ZIP file"
  zh: "文件：已损坏、设有密码，或不是普通的 ZIP 文件"
lesson_not_one:
  en: "lesson: this is not a lesson's file; save one from an office, or with `trapctl teach --save`"
  zh: "样本集：这不是样本集文件，请从办公室保存，或使用 `trapctl teach --save`"
lesson_too_new:
  en: "lesson: the file has a newer format; upgrade trapd"
  zh: "样本集：文件格式较新，请升级 trapd"
lesson_empty:
  en: "lesson: there are no examples"
  zh: "样本集：没有样本"
lesson_too_large:
  en: "lesson: over the limit of {examples} examples or {mb} MB"
  zh: "样本集：超过 {examples} 个样本或 {mb} MB 的上限"
lesson_bad_example:
  en: "lesson: {name} is damaged, or is not an example that trapd saved"
  zh: "样本集：{name} 已损坏，或不是 trapd 保存的样本"
lesson_no_reviews:
  en: "lesson: no moth has been reviewed there in that time; review some first"
  zh: "样本集：所选设备和时间内没有复核过的蛾，请先复核"
lesson_name_taken:
  en: "lesson: another is named {name}; give a new name"
  zh: "样本集：名称 {name} 已被使用，请换一个名称"
lesson_needs_identifier:
  en: "teaching: this model's detector names species itself; retrain it instead"
  zh: "学习：此模型的检测器自行判定种类，请改为重新训练"
lesson_makes_worse:
  en: "lesson: its examples of {species} look like another species and make naming worse; check their labels"
  zh: "样本集：其中的{species}样本像另一种类，会使识别变差，请检查其标注"
lesson_figures:
  en: "Examples named right: {after:.0%}, from {before:.0%} before."
  zh: "样本识别正确率：{after:.0%}，此前为 {before:.0%}。"
model_not_a_bundle:
  en: "model: this is not a bundle; give one model.json and the files that it names"
  zh: "模型：这不是模型包，请提供一个 model.json 及其列出的文件"
model_lacks_file:
  en: "model: {file} is missing; give all files of the bundle"
  zh: "模型：缺少 {file}，请提供模型包的全部文件"
model_wrong_file:
  en: "model: {file} does not match its digest in model.json; copy the bundle again"
  zh: "模型：{file} 与 model.json 中的校验值不符，请重新复制模型包"
model_not_as_named:
  en: "model: the files are not those of {name}; add the model to the office again"
  zh: "模型：这些文件不属于 {name}，请重新把模型添加到办公室"
rollout_too_large:
  en: "file: over the limit of {mb} MB"
  zh: "文件：超过 {mb} MB 的上限"
rollout_empty_file:
  en: "file: one is empty; copy it again"
  zh: "文件：有一个文件是空的，请重新复制"
rollout_unfit:
  en: "It cannot be sent to a trap ({problem})"
  zh: "无法发送给设备（{problem}）"
rollout_still_pending:
  en: "{name} is still pending on a trap; wait for its answer, or cancel the request"
  zh: "{name} 在某台设备上仍待处理，请等待答复或取消请求"
rollout_after_service:
  en: "It waits until the service is over"
  zh: "等待维护结束"
rollout_battery_low:
  en: "It waits, since the battery is low"
  zh: "电池电量低，暂缓进行"
rollout_no_room:
  en: "disk: it needs {mb:.0f} MB above the {floor:g} MB that must stay free; make room on the card"
  zh: "存储：除须保留的 {floor:g} MB 外还需要 {mb:.0f} MB，请清理存储卡"
rollout_cut_off:
  en: "The trap stopped {times} times while it was trying it"
  zh: "设备在试用过程中中断了 {times} 次"
fetch_progress:
  en: "Fetched {percent} %. {state}"
  zh: "已下载 {percent} %。{state}"
fetch_under_way:
  en: "The rest is coming"
  zh: "其余部分正在传输"
fetch_unanswered:
  en: "No piece comes from the office. Check that it runs, and the broker's ACL"
  zh: "未收到办公室的数据。请检查办公室程序是否运行，以及消息服务器的 ACL"
fetch_over_budget:
  en: "The month's data budget is used up. Wait, or raise mqtt.monthly_mb"
  zh: "本月流量已用完。请等待，或调高 mqtt.monthly_mb"
fetch_next_wake:
  en: "The rest follows at the next wake"
  zh: "其余部分在下次唤醒时继续"
fetch_after_counts:
  en: "Counts go first"
  zh: "先处理计数"
fetch_wrong_digest:
  en: "{file} arrived twice with a wrong digest; add it to the office again"
  zh: "{file} 两次到达时校验值均不符，请重新把它添加到办公室"
trial_no_photos:
  en: "model: this trap has no reviewed photo with a moth to try it on; review one and send the model again, or send it untried"
  zh: "模型：本设备没有可用于试用的已复核有蛾照片。请先复核一张再发送，或选择不经试用发送"
trial_worse:
  en: "model: it is worse here, with {new} mistakes against {old}, so it is not kept"
  zh: "模型：在本设备上表现更差（错误 {new} 处，现用模型 {old} 处），未保留"
trial_figures:
  en: "Photos: {photos}, moths: {moths}. This model: {new}. The one before: {old}."
  zh: "照片 {photos} 张，蛾 {moths} 头。此模型：{new}。原模型：{old}。"
trial_mistakes:
  en: "{missed} missed, {false} false, {misnamed} misnamed"
  zh: "漏检 {missed}，误检 {false}，错判种类 {misnamed}"
trial_none:
  en: "No trial was made."
  zh: "未经试用。"

# Sweeps and services
moths_stay:
  en: "sweep: moths stay on the tray after sweeping; check the cleaner"
  zh: "清扫：清扫后盘上仍有蛾，请检查清扫装置"
sweep_not_asked:
  en: "not asked to"
  zh: "未要求清扫"
sweep_no_photo:
  en: "there is no usable photo"
  zh: "没有可用的照片"
sweep_old_photo:
  en: "the photo is too old"
  zh: "照片拍得太早"
sweep_low_battery:
  en: "the battery is low"
  zh: "电池电量低"
sweep_no_cleaner:
  en: "there is no cleaner"
  zh: "未安装清扫装置"
sweep_pin_failed:
  en: "the cleaner's pin cannot be driven"
  zh: "无法驱动清扫装置的引脚"
sweep_stopping:
  en: "trapd is stopping"
  zh: "trapd 正在停止"
sweep_in_service:
  en: "the trap is being serviced"
  zh: "设备正在维护"
sweep_service_left_open:
  en: "a service was left open, so hands may be in the trap"
  zh: "上次维护未结束，设备内可能有人作业"
sweep_too_often:
  en: "the limit of sweeps an hour is reached"
  zh: "已达到每小时清扫次数上限"
no_service:
  en: "service: none is under way; begin one with `trapctl service start`"
  zh: "维护：当前没有进行中的维护，请先开始维护（`trapctl service start`）"
engine_given_up:
  en: "{problem}. The trap does not try again by itself; run `trapctl engine build`"
  zh: "{problem}。设备不会自动重试，请运行 `trapctl engine build`"
service_not_photographed:
  en: "service: no photo shows what landed on the tray"
  zh: "维护：没有照片记录这段时间落到盘上的蛾"
baseline_may_hide_moths:
  en: "not used as a baseline, since it may show moths that are not counted yet"
  zh: "未用作基准照片，因为其中可能有尚未计数的蛾"
service_goes_on:
  en: "service: someone is still working, so the cleaner stays locked"
  zh: "维护：仍有人在作业，清扫装置保持锁定"
request_setting:
  en: "{setting}: {value}"
  zh: "{setting}：{value}"
request_unset:
  en: "{setting}: back to the config file"
  zh: "{setting}：恢复为配置文件的值"
request_key:
  en: "Trust the new key {key}…"
  zh: "改用新密钥 {key}…"
request_cancelled:
  en: "{who} cancelled it"
  zh: "已由 {who} 取消"
request_expired:
  en: "it expired before the trap had finished it; send it again"
  zh: "诱捕器完成之前请求已过期，请重新发送"
request_unknown:
  en: "the trap does not know requests of the kind {kind}; upgrade trapd there"
  zh: "诱捕器不支持 {kind} 类请求，请升级其 trapd"
request_malformed:
  en: "the trap cannot read it ({problem}); check that the trap and the office have the same trapd"
  zh: "诱捕器无法读取该请求（{problem}），请确认两端的 trapd 版本相同"
request_too_large:
  en: "the request is over the limit of {most} bytes"
  zh: "请求超过 {most} 字节的上限"
not_a_trap_id:
  en: "{trap} is not a trap's id"
  zh: "{trap} 不是诱捕器编号"
requests_too_large:
  en: "requests: the trap refused a message over the limit of {most} bytes"
  zh: "请求：消息超过 {most} 字节的上限，诱捕器已拒收"
requests_unreadable:
  en: "requests: the trap refused a message that it cannot read"
  zh: "请求：消息无法读取，诱捕器已拒收"
requests_not_signed:
  en: "requests: the trap refused a message that its office's key did not sign; check its mqtt.office_key"
  zh: "请求：消息的签名与诱捕器信任的密钥不符，已拒收，请检查其 mqtt.office_key"
requests_misaddressed:
  en: "requests: the trap refused a message that is meant for {trap}"
  zh: "请求：消息是发给 {trap} 的，诱捕器已拒收"
requests_replayed:
  en: "requests: the trap refused a message that is older than its last; a running office sends a new one"
  zh: "请求：消息比上一条更旧，诱捕器已拒收；办公室运行时会重新发送"
requests_too_old:
  en: "requests: the trap refused a message that has expired; a running office sends a new one"
  zh: "请求：消息已过期，诱捕器已拒收；办公室运行时会重新发送"
request_not_found:
  en: "there is no request {number}"
  zh: "没有编号为 {number} 的请求"
request_not_pending:
  en: "request {number} is no longer pending, so it cannot be cancelled"
  zh: "请求 {number} 已不在等待中，无法取消"
key_unreadable:
  en: "key: {cause}; check the file's owner"
  zh: "密钥：{cause}，请检查文件的所有者"
key_damaged:
  en: "key: {file} is damaged; restore it from your backup"
  zh: "密钥：{file} 已损坏，请从备份恢复"
database_damaged:
  en: "the database is damaged"
  zh: "数据库已损坏"
store_damaged:
  en: "the store is damaged; stop the office, and restore its last backup"
  zh: "数据库已损坏，请停止办公室程序，并恢复最近的备份"
store_empty:
  en: "the store is empty, or is not an office's; check `--store`, or restore a backup"
  zh: "数据库是空的，或不是办公室的数据库，请检查 `--store`，或恢复备份"
store_not_copied:
  en: "the store could not be copied ({cause}), so nothing was replaced; check the disk's free space"
  zh: "无法复制数据库（{cause}），原有文件未被替换，请检查磁盘的剩余空间"
backup_failed:
  en: "The office's daily backup failed: {cause}. The earlier backups are kept."
  zh: "办公室的每日备份失败：{cause}。以前的备份仍然保留。"
backup_no_room:
  en: "it needs {mb} MB in {folder}; free some space, or give another `--backup-folder`"
  zh: "{folder} 需要 {mb} MB 空间，请清理磁盘，或用 `--backup-folder` 另选文件夹"
backup_only_one:
  en: "Only the newest backup is kept: it takes {mb} MB of the {most} MB allowed. Raise `--backups-mb`."
  zh: "目前只保留最新的一份备份：它占用 {mb} MB，而上限是 {most} MB。请调高 `--backups-mb`。"
setting_threshold:
  en: "Threshold for {species}"
  zh: "{species}预警阈值"
setting_lure_days:
  en: "Days that a new lure lasts"
  zh: "新诱芯的有效天数"
setting_every_hours:
  en: "Hours between readings"
  zh: "记录间隔（小时）"
setting_at:
  en: "Time of day for readings"
  zh: "记录时刻"
setting_name:
  en: "Name"
  zh: "名称"
setting_latitude:
  en: "Latitude"
  zh: "纬度"
setting_longitude:
  en: "Longitude"
  zh: "经度"
setting_language:
  en: "Language of the trap's alerts"
  zh: "诱捕器警报的语言"
setting_ended:
  en: "someone has changed or ended this setting since; send it again if you still want it"
  zh: "此后已有人更改或取消了这项设置，如仍需要请重新发送"
setting_not_allowed:
  en: "{key}: an office cannot set this; it can set {keys}"
  zh: "{key}：办公室不能更改此项，可更改的有 {keys}"
setting_species_unknown:
  en: "no trap counts {unknown}; they count {known}"
  zh: "没有诱捕器统计 {unknown}，现有的虫种为 {known}"
setting_wrong:
  en: "{key}: give {allowed}"
  zh: "{key}：请填写{allowed}"
allowed_threshold:
  en: "moths per night from {least} to {most}, or off"
  zh: "每夜头数（{least} 至 {most}），或 off 表示关闭"
allowed_whole_number:
  en: "a whole number from {least} to {most}"
  zh: "整数（{least} 至 {most}）"
allowed_number:
  en: "a number from {least} to {most}"
  zh: "数字（{least} 至 {most}）"
allowed_name:
  en: "a name of up to {most} letters"
  zh: "名称（最多 {most} 个字）"
allowed_time:
  en: "a time of day such as 07:00"
  zh: "时刻，例如 07:00"
allowed_language:
  en: "en or zh"
  zh: "语言代码 en 或 zh"
command_repeated:
  en: "this command has been carried out already"
  zh: "此命令已经执行过"
in_service:
  en: "the trap is being serviced; end that with `trapctl service done`"
  zh: "设备正在维护，请先结束维护（`trapctl service done`）"
service_just_ended:
  en: "a service has just ended; try again in two minutes"
  zh: "维护刚刚结束，请两分钟后再试"
photo_not_counted:
  en: "counting: the photo cannot be counted"
  zh: "计数：这张照片无法计数"
outline_refused:
  en: "outline: {problem}"
  zh: "边界：{problem}"
outline_corners:
  en: "give 3 to 200 corners, as fractions of the photo from 0 to 1"
  zh: "请给出 3 到 200 个角点，坐标为照片的比例（0 到 1）"
outline_empty:
  en: "the corners enclose almost nothing; give them in order around the tray"
  zh: "这些角点几乎没有围出区域，请沿接虫盘依次给出"

# Pins, power and the clock
pin_unavailable:
  en: "{part}: cannot drive {pin} ({cause}); check {setting}, that no other program holds it, and that this user is in the group gpio"
  zh: "{part}：无法驱动 {pin}（{cause}），请检查 {setting}，确认没有其他程序占用，且当前用户属于 gpio 组"
pin_failed:
  en: "{part}: cannot drive its pin ({cause}); check {setting}"
  zh: "{part}：无法驱动其引脚（{cause}），请检查 {setting}"
pin_unknown:
  en: "pins: {pin} is not a pin that trapd drives here; use one of {known}"
  zh: "引脚：trapd 在此主板上不能驱动 {pin}，请改用 {known} 之一"
board_unknown:
  en: "pins: the header is known for Raspberry Pi, Orin Nano, Orin NX and Xavier NX only; on any other computer, set cleaner.kind to simulated or none, and leave out lamp"
  zh: "引脚：只支持 Raspberry Pi、Orin Nano、Orin NX 和 Xavier NX 的排针。在其他计算机上，请把 cleaner.kind 设为 `simulated` 或 `none`，并去掉 `lamp`"
gpio_chip_missing:
  en: "pins: no GPIO chip is labelled {labels}; check the board's kernel"
  zh: "引脚：没有标签为 {labels} 的 GPIO 芯片，请检查主板内核"
battery_unreadable:
  en: "battery: no single reading in millivolts at {file}; check battery.voltage_file"
  zh: "电池：无法从 {file} 读到唯一的毫伏数值，请检查 battery.voltage_file"
battery_low:
  en: "battery: below {volts:g} V, so counts and sweeps wait; check it and the panel"
  zh: "电池：低于 {volts:g} 伏，计数和清扫已暂停，请检查电池和太阳能板"
no_wake_clock:
  en: "sleep: no real-time clock here can wake the board; set power.mode: awake"
  zh: "休眠：没有能唤醒主板的实时时钟，请设置 `power.mode: awake`"
alarm_not_set:
  en: "sleep: cannot set {file} ({cause}); run the installer again"
  zh: "休眠：无法设置 {file}（{cause}），请重新运行安装程序"
alarm_not_kept:
  en: "sleep: the alarm of {clock} does not read back; check the clock"
  zh: "休眠：{clock} 的闹钟无法读回，请检查时钟"
sleep_refused:
  en: "sleep: systemd refused to {mode} ({cause}); run the installer again"
  zh: "休眠：systemd 拒绝执行 {mode}（{cause}），请重新运行安装程序"
stayed_awake:
  en: "sleep: the board stayed awake; see `journalctl -b`"
  zh: "休眠：主板未能进入休眠，请查看 `journalctl -b`"
clock_not_synchronised:
  en: "clock: it has not been synchronised, so dates are doubtful; check the network"
  zh: "时钟：尚未同步，日期可能不准，请检查网络"

# Storage, the system and the config
disk_low:
  en: "disk: free space is down to the limit of {mb:g} MB, so old photos may be deleted; free some space, or lower storage.photo_quota_mb"
  zh: "存储：剩余空间已降至 {mb:g} MB 的下限，旧照片可能被删除。请腾出空间，或调低 storage.photo_quota_mb"
threshold_species_unknown:
  en: "config: alerts.per_night names {unknown}, which this trap does not count; teach it, or give any of {known}"
  zh: "配置：alerts.per_night 中的 {unknown} 不是本设备计数的种类，请先让设备学习，或改用 {known} 之一"
species_untaught:
  en: "config: trap.species names {untaught}, which the model cannot name yet; teach it, or name such moths in Review"
  zh: "配置：模型还不认识 trap.species 中的 {untaught}，请先让设备学习，或在复核页面标出这种蛾"
storage_failed:
  en: "storage: {cause}; {advice}"
  zh: "存储：{cause}，{advice}"
check_disk:
  en: "check the disk and storage.directory"
  zh: "请检查磁盘和 storage.directory"
check_owner:
  en: "check who owns storage.directory, and that this user is in the group trapd"
  zh: "请检查 storage.directory 的属主，并确认当前用户属于 trapd 组"
close_database:
  en: "close the program that has the database open"
  zh: "请关闭正在打开数据库的程序"
system_failed:
  en: "system: {cause}; run `trapctl check`"
  zh: "系统：{cause}，请运行 `trapctl check`"
cause_with_file:
  en: "{cause}: {file}"
  zh: "{cause}：{file}"

# The broker
delivery_slow:
  en: "broker: delivery did not finish in {seconds:g} s"
  zh: "消息服务器：{seconds:g} 秒内未发送完毕"
delivery_failed:
  en: "broker: delivery failed ({kind}: {cause})"
  zh: "消息服务器：发送失败（{kind}：{cause}）"
broker_lost:
  en: "broker: lost {place}; trying again"
  zh: "消息服务器：与 {place} 的连接中断，正在重试"
not_yet_valid:
  en: "not yet valid"
  zh: "尚未生效"
expired:
  en: "expired"
  zh: "已过期"
broker_certificate_dates:
  en: "broker: {place}: its certificate is {fault} by this clock, which says {today}; set the clock"
  zh: "消息服务器：{place}：按本机时钟（{today}），其证书{fault}，请校准时钟"
broker_not_trusted:
  en: "broker: {place}: its certificate is refused ({cause}); check mqtt.ca_file"
  zh: "消息服务器：{place}：其证书被拒绝（{cause}），请检查 mqtt.ca_file"
broker_unreachable:
  en: "broker: cannot reach {place} ({cause}); check the network and mqtt.url"
  zh: "消息服务器：无法连接 {place}（{cause}），请检查网络和 mqtt.url"
broker_not_mqtt:
  en: "broker: {place} does not answer in MQTT 5; check mqtt.url's scheme and port, and that the broker is not full"
  zh: "消息服务器：{place} 没有按 MQTT 5 应答，请检查 mqtt.url 的协议和端口"
broker_login_refused:
  en: "broker: {place} refused the login ({cause}); check mqtt.username and mqtt.password"
  zh: "消息服务器：{place} 拒绝登录（{cause}），请检查 mqtt.username 和 mqtt.password"
broker_files_unreadable:
  en: "broker: cannot load mqtt.ca_file, cert_file or key_file ({cause})"
  zh: "消息服务器：无法加载 mqtt.ca_file、cert_file 或 key_file（{cause}）"
broker_file_damaged:
  en: "broker: {file} is damaged; restore a backup, since the traps trust only its authority"
  zh: "消息服务器：{file} 已损坏，请从备份恢复，因为设备只信任其中的证书"
office_has_no_broker:
  en: "broker: this office runs none; start it with `trapctl office serve --broker HOST:8883`, where HOST is the name or address at which traps reach this machine"
  zh: "消息服务器：本办公室没有运行自己的消息服务器，请用 `trapctl office serve --broker HOST:8883` 启动，其中 `HOST` 是设备访问本机所用的域名或地址"
office_file_wrong:
  en: "That is not a whole file from an office's Add a trap, so nothing was changed."
  zh: "这不是办公室“添加设备”生成的完整文件，因此没有做任何更改。"
trap_id_wrong:
  en: "trap: an id has up to 64 letters, digits, - _ and ., and begins with a letter or a digit"
  zh: "设备：编号最多 64 个字符，可用文字、数字、-、_ 和 .，并须以文字或数字开头"
trap_id_reserved:
  en: "trap: {trap} is the name of another kind of login; give the trap another id"
  zh: "设备：{trap} 是另一类登录所用的名称，请换一个编号"
trap_has_login:
  en: "trap: {trap} has a login already; give another id, or remove that trap first to get a new file"
  zh: "设备：{trap} 已有登录信息，请换一个编号；如需新文件，请先移除该设备"
trap_has_no_login:
  en: "trap: {trap} has no login to this office's broker; check its id"
  zh: "设备：{trap} 没有本办公室消息服务器的登录信息，请核对编号"
broker_denied:
  en: "broker: publishing to {topic} is denied ({cause}); check the broker's ACL"
  zh: "消息服务器：无权向 {topic} 发布（{cause}），请检查服务器的 ACL"
broker_message_too_large:
  en: "broker: a message to {topic} has {size} bytes, over the broker's limit of {most}; raise its max_packet_size"
  zh: "消息服务器：发往 {topic} 的消息有 {size} 字节，超过服务器 {most} 字节的上限，请调大其 max_packet_size"
broker_over_quota:
  en: "broker: publishing to {topic} is over the broker's quota; it is tried again, or raise the quota"
  zh: "消息服务器：向 {topic} 发布超出服务器配额，将会重试，也可调大配额"
broker_publish_refused:
  en: "broker: publishing to {topic} is refused ({cause}); it is tried again, and the broker's log says why"
  zh: "消息服务器：向 {topic} 发布被拒绝（{cause}），将会重试，原因见服务器日志"
broker_read_denied:
  en: "broker: reading {topic} is refused ({cause}); check the broker's ACL"
  zh: "消息服务器：订阅 {topic} 被拒绝（{cause}），请检查服务器的 ACL"
broker_no_retain:
  en: "broker: {place} keeps no retained messages, so only live subscribers get latest and status; switch retain on there"
  zh: "消息服务器：{place} 不保存保留消息，只有在线的订阅者能收到最新记录和状态，请在服务器上开启该功能"
broker_taken_over:
  en: "broker: lost {place} to a client with the same name; check that no two traps have one id"
  zh: "消息服务器：与 {place} 的连接被同名客户端顶替，请确认没有两台设备使用同一编号"
broker_ended:
  en: "broker: lost {place} ({cause}); trying again"
  zh: "消息服务器：与 {place} 的连接中断（{cause}），正在重试"
broker_refused:
  en: "broker: {place} refused the connection ({cause}); it is tried again, and the broker's log says why"
  zh: "消息服务器：{place} 拒绝连接（{cause}），将会重试，原因见服务器日志"

# People's tables
week_unknown:
  en: "“{value}” is no week. Write it like 2027-W28, or give a day such as 2027-07-14."
  zh: "“{value}”不是有效的周次。请写成 2027-W28，或给出日期，如 2027-07-14。"
notes_too_long:
  en: "Your advice takes {lines} lines, and the bulletin has room for {most}. Shorten it."
  zh: "您的建议有 {lines} 行，简报最多容纳 {most} 行。请缩短。"
title_too_long:
  en: "The title and the issuer may each have {most} letters, or half as many Chinese characters."
  zh: "标题和发布单位各不得超过 {most} 个字母，汉字减半。"
pdf_unavailable:
  en: "A PDF needs trapd's `office` extra and the Pango library. Install them, or print the HTML bulletin from a browser."
  zh: "生成 PDF 需要 trapd 的 `office` 组件和 Pango 库。请安装，或用浏览器打印 HTML 版简报。"
pdf_font_missing:
  en: "This computer has no font for the bulletin's Chinese. Install one, such as `fonts-wqy-microhei`, or print the HTML bulletin from a browser."
  zh: "本机缺少简报所需的中文字体。请安装字体（如 `fonts-wqy-microhei`），或用浏览器打印 HTML 版简报。"
table_empty:
  en: "{file} has no rows under a header."
  zh: "{file} 的表头下没有数据行。"
table_unreadable:
  en: "{file} cannot be read as a table. Save it as CSV or XLSX, with no password."
  zh: "{file} 无法作为表格读取。请另存为 CSV 或 XLSX，不要设密码。"
table_too_large:
  en: "{file} is too large. The limits are {megabytes} MB, {rows} rows, {columns} columns and {cells} cells. Split it."
  zh: "{file} 太大。上限为 {megabytes} MB、{rows} 行、{columns} 列、{cells} 个单元格。请拆分后再试。"
table_open_quote:
  en: "{file}, line {line}: a quotation mark is never closed."
  zh: "{file} 第 {line} 行：引号没有闭合。"
date_order_unclear:
  en: "{file}: the date {value} may be {one} or {other}. Give the order of day, month and year (--date-order dmy, mdy or ymd)."
  zh: "{file}：日期 {value} 可能是 {one}，也可能是 {other}。请指定年、月、日的顺序（--date-order dmy、mdy 或 ymd）。"
date_order_changed:
  en: "{file}: its dates are in another order than in the last file with these headers. Give the order (--date-order dmy, mdy or ymd)."
  zh: "{file}：日期顺序与上一个相同表头的文件不同。请指定顺序（--date-order dmy、mdy 或 ymd）。"
import_role_unknown:
  en: "--column: there is no role {role}. The roles are {roles}."
  zh: "--column：没有 {role} 这一用途。可用的有：{roles}。"
import_header_unknown:
  en: "{file} has no column {header}. Its columns are: {headers}."
  zh: "{file} 没有“{header}”列。它的列是：{headers}。"
import_needs_date:
  en: "{file}: choose the column with the date (--column date=HEADER). The columns are: {headers}."
  zh: "{file}：请选择日期所在的列（--column date=表头）。现有的列：{headers}。"
import_needs_trap:
  en: "{file}: choose the column that names the trap (--column trap=HEADER), or give the trap's name (--trap NAME). The columns are: {headers}."
  zh: "{file}：请选择诱捕器所在的列（--column trap=表头），或填写诱捕器名称（--trap 名称）。现有的列：{headers}。"
import_needs_species:
  en: "{file}: choose the columns with counts, and the species of each (--species HEADER=KEY, such as count=corn_borer). The columns are: {headers}."
  zh: "{file}：请选择数量所在的列及其虫种（--species 表头=虫种，如 数量=corn_borer）。现有的列：{headers}。"
import_needs_year:
  en: "{file}: dates such as {value} have no year. Give the year (--year YEAR)."
  zh: "{file}：{value} 等日期没有年份。请填写年份（--year 年份）。"
import_header_in_doubt:
  en: "{file}: “{header}” may not be a count of moths. Choose its species (--species HEADER=KEY), or leave it out (--species HEADER=)."
  zh: "{file}：“{header}”可能不是成虫数量。请选择它的虫种（--species 表头=虫种），或不导入它（--species 表头=）。"
import_numbers_in_doubt:
  en: "{file}: the column {header} may number the traps or only the rows. Choose it as the trap (--column trap=HEADER), or leave it out (--column =HEADER)."
  zh: "{file}：“{header}”列可能是诱捕器编号，也可能只是行号。请将它选为诱捕器（--column trap=表头），或不导入此列（--column =表头）。"
import_start_in_doubt:
  en: "{file}: the column {header} is not before the day of the check. Choose it as the start of the catch (--column start=HEADER), or leave it out (--column =HEADER)."
  zh: "{file}：“{header}”列的日期不早于调查日期。请将它选为开始日期（--column start=表头），或不导入此列（--column =表头）。"
import_measure_in_doubt:
  en: "{file}: its counts do not look like those of the last file with these headers. Say whether they are totals or moths per night (--totals or --rates)."
  zh: "{file}：数量与上一个相同表头的文件不像是同一种。请指定是总数还是每夜虫量（--totals 或 --rates）。"
import_too_many_counts:
  en: "{file} is too large: a table of this shape may have {most} cells of counts. Split it."
  zh: "{file} 太大：这种表最多可有 {most} 个虫量单元格。请拆分后再试。"
import_names_alike:
  en: "{one} and {other} are two traps. If they are one, spell them alike, or say so (--same-trap NAME=ID)."
  zh: "{one} 和 {other} 按两个诱捕器处理。如果是同一个，请统一写法（--same-trap 名称=编号）。"
import_trap_unknown:
  en: "The office has no trap {trap}."
  zh: "没有诱捕器 {trap}。"
import_species_twice:
  en: "{file}: the columns {one} and {other} are the same species. Choose one, or both to add them up (--species HEADER=KEY)."
  zh: "{file}：“{one}”和“{other}”两列是同一虫种。请选择一列；两列都选则相加（--species 表头=虫种）。"
import_unknown:
  en: "There is no import {number}, or it has been taken back already."
  zh: "没有第 {number} 次导入，或它已被撤销。"
import_corrected_since:
  en: "Import {later} has corrected readings that import {number} corrected. Take import {later} back first."
  zh: "第 {later} 次导入又更正了第 {number} 次导入更正过的记录。请先撤销第 {later} 次导入。"
import_read_as_rates:
  en: "The counts are read as moths per night. If they are totals, say so (--totals)."
  zh: "数量按每夜虫量读取。如果是总数，请另行指定（--totals）。"
import_read_as_cumulative:
  en: "Running totals are stored as what each adds to the one before."
  zh: "累计数按比上一次增加的数量保存。"
import_meaning_remembered:
  en: "It is read as the last file with these headers was."
  zh: "按上一个相同表头的文件的方式读取。"
import_place_unread:
  en: "The place of {trap} cannot be read, and is left out."
  zh: "{trap} 的经纬度无法读取，已略去。"
import_sheet_left_out:
  en: "A worksheet is left out. {cause}"
  zh: "有一个工作表未导入。{cause}"
import_columns_unused:
  en: "Columns not used: {headers}."
  zh: "未使用的列：{headers}。"
import_nights_assumed:
  en: "Readings that follow no earlier check, and get the usual number of nights: {readings}."
  zh: "有 {readings} 条记录之前没有调查记录，其夜数按通常的调查间隔计。"
import_dated_ahead:
  en: "Readings dated after today: {readings}. Check their dates."
  zh: "有 {readings} 条记录的日期在今天之后，请核对。"
row_names_no_trap:
  en: "it names no trap"
  zh: "没有诱捕器名称"
row_is_a_total:
  en: "it is a total of other rows"
  zh: "这是合计行"
row_names_no_species:
  en: "it names no species"
  zh: "没有虫种"
row_has_no_date:
  en: "it has no date"
  zh: "没有日期"
row_in_future:
  en: "{day} is more than a year from now"
  zh: "{day} 在一年以后"
row_past_new_year:
  en: "it comes after a turn of the year, so write its year"
  zh: "日期已跨年，请写明年份"
row_too_long:
  en: "it has more cells than the header"
  zh: "单元格比表头多"
row_count_impossible:
  en: "“{value}” cannot be a number of moths"
  zh: "“{value}”不可能是虫量"
row_count_fraction:
  en: "“{value}” is not a whole number; if the counts are moths per night, say so (--rates)"
  zh: "“{value}”不是整数；如果数量是每夜虫量，请另行指定（--rates）"
row_period_impossible:
  en: "a catch cannot run from {start} to {day}"
  zh: "诱捕期不可能从 {start} 到 {day}"
row_nights_impossible:
  en: "“{value}” cannot be a number of nights"
  zh: "“{value}”不可能是夜数"
row_repeats:
  en: "it repeats line {first}, and is counted once; say if such rows add up (--repeats add or first)"
  zh: "与第 {first} 行重复，只计一次；请指定这样的行是否相加（--repeats add 或 first）"
row_repeats_and_differs:
  en: "it repeats the trap and date of line {first} with another count, and only that line goes in; say whether such rows add up, or which to keep (--repeats add, first or last)"
  zh: "诱捕器和日期与第 {first} 行重复，但数量不同，只导入前者；请指定这样的行是相加，还是保留哪一行（--repeats add、first 或 last）"
row_differs_from_import:
  en: "{species} is stored as {old}, and the file has {new}; it can be corrected (--accept LINE or --correct)"
  zh: "已保存的{species}为 {old}，文件中为 {new}；可以更正（--accept 行号 或 --correct）"
hand_count:
  en: "{count} in {nights} nights up to {day}"
  zh: "{count} 头（{nights} 夜，截至 {day}）"
row_within_import:
  en: "{species} is stored as {old}, which covers this day; if this is another check, the stored nights can be shortened (--accept LINE or --correct)"
  zh: "已保存的{species}为 {old}，已包含这一天；如果这是另一次调查，可以缩短已保存记录的夜数（--accept 行号 或 --correct）"
row_place_differs:
  en: "{trap} stands at {old}, and the file has {new}; it can be corrected (--accept LINE or --correct)"
  zh: "{trap} 的位置为 {old}，文件中为 {new}；可以更正（--accept 行号 或 --correct）"
row_trap_in_doubt:
  en: "{name} may be the trap {trap}, so all its rows wait; say which trap it is, or that it is new (--same-trap NAME=ID or --same-trap NAME=)"
  zh: "{name} 可能就是诱捕器 {trap}，它的各行暂不导入；请指定它是哪个诱捕器，或是新诱捕器（--same-trap 名称=编号 或 --same-trap 名称=）"
row_follows_blank:
  en: "{species} has an empty cell on {day}, so the nights of this catch are unknown; say whether the trap was emptied on such days (--blanks emptied or unchecked)"
  zh: "{species}在 {day} 为空白，本次诱捕的夜数无法确定；请指定空白的日期是否清空过诱捕器（--blanks emptied 或 unchecked）"
row_spike:
  en: "{count} {species} is far more than at the checks around it; mend it, or say that it is right (--accept LINE)"
  zh: "{species} {count} 头，远多于前后几次调查；请改正，或确认无误（--accept 行号）"
row_year_in_doubt:
  en: "{day} may be a slip for {meant}; mend it, or say that it is right (--accept LINE)"
  zh: "{day} 可能是 {meant} 的笔误；请改正，或确认无误（--accept 行号）"
row_total_falls:
  en: "the running total is below the {before:g} before it; mend it, or say that it began again at 0 (--accept LINE)"
  zh: "累计数小于此前的 {before:g}；请改正，或确认是从 0 重新累计（--accept 行号）"
row_follows_fallen_total:
  en: "the running total before it is in doubt"
  zh: "上一个累计数有疑问"
row_counted_by_camera:
  en: "the trap itself has counted {species} for the nights up to {day}"
  zh: "诱捕器已自动统计了截至 {day} 的{species}"
cell_not_a_date:
  en: "“{value}” is not a date"
  zh: "“{value}”不是日期"
cell_not_a_number:
  en: "“{value}” is not a number"
  zh: "“{value}”不是数字"
cell_mark_unclear:
  en: "“{value}” may be a fraction or thousands; write it with another number of decimals, or with no separator"
  zh: "“{value}”可能是小数，也可能带千位分隔符；请改变小数位数，或去掉分隔符"

# The page
overdue_since:
  en: "No reading has come since {day}. Check the trap's power and signal."
  zh: "自 {day} 起未收到读数，请检查设备的供电和信号。"
overdue_from_the_start:
  en: "Its first reading has not come. Check the trap's power and signal."
  zh: "尚未收到首次读数，请检查设备的供电和信号。"
visit_missed:
  en: "It was last visited on {day}."
  zh: "上次巡查是 {day}。"
visit_never:
  en: "It was added on {day}, and has not been visited."
  zh: "{day} 添加后尚未巡查。"
visit_lure_due:
  en: "Its lure lasts until {day}. Take a new one along."
  zh: "诱芯有效期至 {day}，请带上新诱芯。"
visit_far_out:
  en: "{count} of {species} is far more than usual at this trap."
  zh: "{species} {count} 头，远多于该诱捕器的通常数量。"
visit_second_count:
  en: "The trap has another count of {day}, so the office will check this one."
  zh: "该诱捕器在 {day} 已有一次计数，本次计数待办公室核对。"
visit_uncounted:
  en: "A scout's photo is not counted: {problem}"
  zh: "调查员的照片未能计数：{problem}"
liner_corners:
  en: "the four corners do not enclose the liner; set them again"
  zh: "四个角点没有围住粘虫板，请重新设置"
trap_name_taken:
  en: "A trap is called {name} already. Give this one another name."
  zh: "已有名为 {name} 的诱捕器，请换一个名称。"
fault_on_trap_s_page:
  en: "The trap's own page has the details."
  zh: "详情请查看设备自己的页面。"
two_traps_one_id:
  en: "Two traps use this id, so their readings are mixed. Give one a new id."
  zh: "两台设备使用了同一编号，读数已混在一起。请为其中一台设置新编号。"
unknown_office_host:
  en: "Unknown host name; give it to `office serve` with --name."
  zh: "未知的主机名，请用 --name 把它告知 `office serve`。"
office_needs_accounts:
  en: "From another machine the dashboard needs an account; add one with `trapctl office account add`."
  zh: "从其他机器访问需要账号，请用 `trapctl office account add` 添加。"
unknown_host:
  en: "Unknown host name; add it to page.names."
  zh: "未知的主机名，请把它加入 page.names。"

# Parts of other notices
with_notes:
  en: "{alert} {notes}"
  zh: "{alert}{notes}"
other_fault:
  en: "{detail}"
  zh: "故障：{detail}"
unexpected:
  en: "{where}: {kind}: {cause}"
  zh: "意外错误（{where}）：{kind}：{cause}"
camera:
  en: "camera"
  zh: "相机"
counting:
  en: "counting"
  zh: "计数"
teaching:
  en: "teaching"
  zh: "学习"
cleaner:
  en: "cleaner"
  zh: "清扫装置"
lamp:
  en: "lamp"
  zh: "补光灯"
office_log:
  en: "the office's log"
  zh: "办公室的日志"
trapctl_check:
  en: "`trapctl check`"
  zh: " `trapctl check` 的结果"
disk_full:
  en: "No space left on device"
  zh: "磁盘已满"
read_only:
  en: "Read-only file system"
  zh: "文件系统为只读"
not_allowed:
  en: "Permission denied"
  zh: "没有权限"
no_such_file:
  en: "No such file or directory"
  zh: "文件或文件夹不存在"
connection_refused:
  en: "Connection refused"
  zh: "连接被拒绝"
no_network:
  en: "Network is unreachable"
  zh: "网络不通"
species_armyworm:
  en: "armyworm"
  zh: "黏虫"
species_bollworm:
  en: "bollworm"
  zh: "棉铃虫"
species_corn_borer:
  en: "corn borer"
  zh: "玉米螟"
species_beet_armyworm:
  en: "beet armyworm"
  zh: "甜菜夜蛾"
species_fall_armyworm:
  en: "fall armyworm"
  zh: "草地贪夜蛾"
species_corn_earworm:
  en: "corn earworm"
  zh: "美洲棉铃虫"
species_codling_moth:
  en: "codling moth"
  zh: "苹果蠹蛾"
species_black_cutworm:
  en: "black cutworm"
  zh: "小地老虎"
species_western_bean_cutworm:
  en: "western bean cutworm"
  zh: "西部豆夜蛾"
species_true_armyworm:
  en: "true armyworm"
  zh: "一点黏虫"
species_unidentified:
  en: "unidentified"
  zh: "其他蛾类"
