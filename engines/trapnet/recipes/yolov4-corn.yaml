# Duan et al.: YOLOv4 with SE in four places and Soft-NMS. It sees the whole photo at 416 pixels.
name: yolov4-corn
finds: species
input_size: [416, 416]
network: {backbone: cspdarknet53, attention: se, attend_upsample: true}
stages:
  - {frozen: backbone, epochs: 50, batch: 8, learning_rate: 0.001, side: 416}
  - {frozen: nothing, epochs: 50, batch: 4, learning_rate: 0.0001, side: 416}
suppression: {method: gaussian}
