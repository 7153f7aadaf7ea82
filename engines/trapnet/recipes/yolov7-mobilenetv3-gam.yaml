# YOLOv7 on MobileNetV3, with GAM where the backbone's outputs enter the neck.
name: yolov7-mobilenetv3-gam
finds: species
input_size: [640, 640]
network: {backbone: mobilenetv3, attention: gam, neck: yolov7, head: rep}
loss: {assign: simota}
stages:
  - {frozen: backbone, epochs: 50, batch: 16, learning_rate: 0.001, side: 640}
  - {frozen: nothing, epochs: 250, batch: 8, learning_rate: 0.0001, side: 640}
suppression: {method: plain}
