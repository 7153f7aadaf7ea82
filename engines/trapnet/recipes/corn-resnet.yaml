# The shipped detector: YOLOv4-Corn's SE, neck, dense head and Soft-NMS, on ResNet18's first three
# stages. The identifier names what it finds.
name: corn-resnet
finds: moths
px_per_mm: 3.6
input_size: [1440, 1088]  # a 4:3 photo that is 400 mm wide, in one pass
overlap_mm: 40
network: {backbone: resnet18, attention: se, head: centres, widths: [32, 64, 96]}
pictures: {composed: 0.65, heaps: 0.3, mosaic: 0.3, zoom: 1.6, per_photo: 40, per_epoch: 8000}
stages:
  - {frozen: nothing, epochs: 6, batch: 8, learning_rate: 0.0015, side: 224, false_finds: true,
     teacher: true}
suppression: {method: gaussian, sigma: 0.5, inside: 0.8}
