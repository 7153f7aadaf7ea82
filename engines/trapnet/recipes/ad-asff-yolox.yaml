# YOLOX on EfficientNet-B0, with CBAM, ASFF, EIoU and varifocal loss.
name: ad-asff-yolox
finds: species
input_size: [640, 640]
network: {backbone: efficientnet, attention: cbam, neck: yolox, asff: true, head: decoupled}
loss: {assign: simota, box: eiou, score: varifocal}
stages:
  - {frozen: nothing, epochs: 100, batch: 8, learning_rate: 0.0005, side: 640}
suppression: {method: plain}
