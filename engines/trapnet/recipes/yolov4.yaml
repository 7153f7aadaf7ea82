# YOLOv4 as Duan et al. compare against it: no SE, and plain NMS.
name: yolov4
finds: species
input_size: [416, 416]
network: {backbone: cspdarknet53}
stages:
  - {frozen: backbone, epochs: 50, batch: 8, learning_rate: 0.001, side: 416}
  - {frozen: nothing, epochs: 50, batch: 4, learning_rate: 0.0001, side: 416}
suppression: {method: plain}
