// ResNet-50's convolutions, and one of MobileNet's, on one image in f32. Each has a bias and a relu.
import { besideOnnxruntime, random } from "./tensors.js";

/**
 * @typedef {{ size: number, channels: number, filters: number, side: number, stride?: number, groups?: number }} Layer
 * @type {(layer: Layer) => import("./tensors.js").Work}
 */
function conv2d({ size, channels, filters, side, stride = 1, groups = 1 }) {
  const [padding, depth, resultSide] = [size >> 1, channels / groups, Math.ceil(side / stride)];
  const input = random([1, channels, side, side], 1);
  const weights = { weight: random([filters, depth, size, size], 1), bias: random([filters], 1) };
  const taps = depth * size * size;

  function expected(i) {
    const filter = Math.floor(i / resultSide ** 2);
    const [top, left] = [Math.floor(i / resultSide), i].map((at) => (at % resultSide) * stride - padding);
    const firstChannel = Math.floor(filter / (filters / groups)) * depth;
    let sum = weights.bias.data[filter];
    for (let tap = 0; tap < taps; tap++) {
      const channel = firstChannel + Math.floor(tap / size ** 2);
      const [row, column] = [top + (Math.floor(tap / size) % size), left + (tap % size)];
      if (Math.min(row, column) < 0 || Math.max(row, column) >= side) continue;
      sum += input.data[(channel * side + row) * side + column] * weights.weight.data[filter * taps + tap];
    }
    return Math.max(sum, 0);
  }
  const attributes = { strides: [stride, stride], pads: new Array(4).fill(padding), group: groups };
  return {
    input,
    weights,
    outputShape: [1, filters, resultSide, resultSide],
    expected,
    tenstile: (x, weight, bias) => x.conv2d(weight, { bias, stride, padding, groups }).relu(),
    onnx: [
      ["Conv", ["x", "weight", "bias"], "sums", attributes],
      ["Relu", ["sums"], "y"],
    ],
  };
}

/** @type {Layer[]} */
const LAYERS = [
  { size: 7, channels: 3, filters: 64, side: 224, stride: 2 },
  { size: 3, channels: 64, filters: 64, side: 56 },
  { size: 3, channels: 128, filters: 128, side: 28 },
  { size: 3, channels: 256, filters: 256, side: 14 },
  { size: 3, channels: 512, filters: 512, side: 7 },
  { size: 3, channels: 128, filters: 128, side: 56, stride: 2 },
  { size: 1, channels: 64, filters: 256, side: 56 },
  { size: 1, channels: 256, filters: 64, side: 56 },
  { size: 1, channels: 1024, filters: 256, side: 14 },
  { size: 1, channels: 512, filters: 2048, side: 7 },
  { size: 1, channels: 512, filters: 1024, side: 28, stride: 2 },
  { size: 3, channels: 144, filters: 144, side: 56, groups: 144 },
];

/** @type {(layer: Layer) => string} */
function nameOf({ size, channels, filters, side, stride, groups }) {
  const traits = [...(stride ? [`stride ${stride}`] : []), ...(groups ? ["depthwise"] : [])];
  return [`conv2d ${size}x${size}`, `${channels} to ${filters} at ${side}x${side}`, ...traits].join(", ");
}

export const CONVOLUTION_ROWS = LAYERS.map((layer) => besideOnnxruntime(nameOf(layer), () => conv2d(layer)));
