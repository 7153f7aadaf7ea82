armyworm: 黏虫
bollworm: 棉铃虫
corn borer: 玉米螟
beet armyworm: 甜菜夜蛾
unidentified: 未识别
another moth: 其他蛾类
not a moth: 不是蛾
Now: 当前
Season: 虫情
Review: 复核
Service: 维护
Set-up: 调试
Photo: 照片
simulated: 模拟
provisional: 暂定
no lure: 无诱芯
no data: 无数据
flight: 始发
past peak: 峰后
lure: 诱芯
camera: 相机
counting: 计数
sweep: 清扫
battery: 电池
disk: 存储
clock: 时钟
sleep: 休眠
gap: 缺测
service: 维护
photos doubtful: 照片不可用
uncounted: 待计数
start unknown: 起始时间未知
baseline unknown: 清扫结果未知
crowded: 虫体过密
clock doubtful: 时间存疑
lure lapsed: 诱芯失效
reviewed: 已复核
flight begun: 成虫始发
surge: 虫量突增
peak passed: 高峰已过
threshold: 达到阈值
"{n} a night": 每夜 {n} 头
Alerts: 预警
Species: 种类
Moths: 头数
"Moths: {n}": "{n} 头"
Per night: 每夜
Moths per night: 每夜诱蛾量
The tray: 接虫盘
"Reading {n}": 第 {n} 次记录
"Nights: {n}": "{n} 夜"
No reading yet: 尚无记录
No data for this period.: 此时段无数据。
The photo was deleted to save space.: 为节省空间，照片已删除。
Review these moths: 复核这些蛾
Capture and sweep now: 立即拍照并清扫
Working…: 正在处理…
Next reading: 下次记录
Health: 设备状态
See above: 见上方提示
No faults: 正常
Messages waiting: 待发送消息
Broker: 消息服务器
Counted, but not swept: 已计数，但未清扫
there is no cleaner: 未安装清扫装置
the battery is low: 电池电量低
a service was left open, so hands may be in the trap: 上次维护未结束，设备内可能有人作业
Readings (CSV): 逐次记录（CSV）
Weeks (CSV): 周报（CSV）
Choose a reading: 选择一次记录
Older: 更早的记录
Still provisional: 仍为暂定的种类
"{n} more examples needed": 还需 {n} 个样本
Every species has enough examples.: 各种类的样本均已足够。
Choose a word, then tap each moth that it fits. The least certain come first.: 先选标签，再逐个点按对应的蛾。最不确定的排在前面。
Choose a species first.: 请先选择种类。
is right: 正确
All the rest are right: 其余全部正确
Missed one? Choose its species and tap it on the tray.: 有漏检？选好种类，在接虫盘上点按它。
That moth has changed. Reload the page and try again.: 这头蛾的记录已变动，请刷新页面后重试。
Aim and focus: 取景与对焦
Sharpness: 清晰度
Lay a ruler on the tray, and turn the lens until the sharpness is at its highest.: 在接虫盘上放一把直尺，转动镜头，直到清晰度最高。
Take a preview: 拍摄预览
Keep previewing: 连续预览
"Photo width: {width} mm": 画面宽度：{width} 毫米
In the preview, tap two marks of the ruler that are far apart.: 在预览图中点按直尺上相距较远的两个刻度。
Distance between the marks, in mm: 两刻度间的距离（毫米）
Save the width: 保存宽度
"Saved: the photo is {width} mm wide.": 已保存：画面宽 {width} 毫米。
Tap two marks that are farther apart, and check the distance.: 请点按相距更远的两个刻度，并核对距离。
Give a number from {least} to {most}.: 请输入 {least} 到 {most} 之间的数。
the photo is dark; check the lamp, and that nothing covers the lens: 照片过暗，请检查补光灯以及镜头是否被遮挡
the photo is burnt out by glare; shade the tray, or lower the exposure: 照片过曝，请为接虫盘遮光或降低曝光
the photo shows no detail, as through a fogged or blocked lens; wipe it: 照片没有细节，镜头可能起雾或被遮挡，请擦拭
the photo is blurred; wipe the lens and focus it: 照片模糊，请擦拭镜头并重新对焦
Service is under way. The cleaner is locked.: 正在维护，清扫装置已锁定。
Before you open the trap: 打开设备之前
This records the catch so far and locks the cleaner for up to two hours.: 将记录当前虫量，并锁定清扫装置，最长两小时。
Start the service: 开始维护
Finish the service: 结束维护
Nothing on the tray is counted now. Take your hands out before you finish.: 此时盘上的东西均不计数。结束前请把手移出设备。
New lures: 已更换的诱芯
Start a new season: 开始新的监测季
Finish and unlock: 结束并解锁
The service is over, and the cleaner is unlocked.: 维护已结束，清扫装置已解锁。
Lasts until: 有效期至
not logged: 未登记
Open a photo: 打开照片
It is counted and not stored.: 只计数，不保存。
How wide the scene is, in mm: 画面实际宽度（毫米）
Count it: 开始计数
Choose a photo.: 请选择一张照片。
Log in: 登录
Password: 密码
That is not the password.: 密码不正确。
Too many wrong passwords. Wait five minutes.: 密码错误次数过多，请五分钟后再试。
That did not work: 操作未成功
There is no such page.: 没有这个页面。
That file is too large.: 文件过大。
This form is out of date. Reload the page and try again.: 页面已过期，请刷新后重试。
The trap did not take that. Check the connection and try again.: 设备未收到此操作，请检查连接后重试。
