# Liu et al. 2023: YOLOv7 with DCNv2 in its last stage and SE (or cbam, or eca) on three outputs.
name: dcnse-yolov7
finds: species
input_size: [640, 640]
network: {backbone: elan, deformable: true, attention: se, neck: yolov7, head: rep}
anchors: kmeans++
loss: {assign: simota, box: focal-eiou}
pictures: {mixup: 0.3}
stages:
  - {frozen: nothing, epochs: 1300, batch: 24, learning_rate: 0.001, side: 640}
suppression: {method: plain}
