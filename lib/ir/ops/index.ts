// The op table. An op is its attributes in `Operation` and its definition in `OPS`.

import type { Node, NodeOf } from "../node.js";
import type { Shape } from "../shape.js";
import { type Attention, attention } from "./attention.js";
import { BROADCASTING, type Broadcasting } from "./broadcasting.js";
import { type Conv, conv } from "./conv.js";
import { type ConvTranspose, convTranspose } from "./conv-transpose.js";
import { type Cumsum, cumsum } from "./cumsum.js";
import { type Custom, custom } from "./custom.js";
import type { AnchorTraits, OpDefinition } from "./definition.js";
import { type Matmul, matmul } from "./matmul.js";
import { type Gather, gather, type SumRepeats, sumRepeats, type Update, update } from "./movement.js";
import { type Normalize, normalize } from "./normalize.js";
import { type Quantize, quantize } from "./quantize.js";
import { type Reduce, reduce } from "./reduce.js";
import { type Sort, sort } from "./sort.js";
import { type Blank, blank, type Constant, constant, type Input, input } from "./sources.js";
import { type Tilize, tilize, type Untilize, untilize } from "./tiles.js";
import { type Viewing, view } from "./view.js";

/** What a node does with its inputs. */
export type Operation =
  | Input
  | Constant
  | Blank
  | Broadcasting
  | Viewing
  | Gather
  | Update
  | SumRepeats
  | Reduce
  | Normalize
  | Cumsum
  | Sort
  | Matmul
  | Conv
  | ConvTranspose
  | Attention
  | Custom
  | Tilize
  | Untilize
  | Quantize;

export type Op = Operation["op"];
export type OperationOf<Name extends Op> = Operation & { readonly op: Name };

export const OPS = {
  input,
  constant,
  blank,
  ...BROADCASTING,
  view,
  gather,
  update,
  sumRepeats,
  reduce,
  normalize,
  cumsum,
  sort,
  matmul,
  conv,
  convTranspose,
  attention,
  custom,
  tilize,
  untilize,
  quantize,
} satisfies { readonly [Name in Op]: OpDefinition<OperationOf<Name>> };

/** The ops whose definitions have these members. */
export type OpsWith<Members> = { [Name in Op]: (typeof OPS)[Name] extends Members ? Name : never }[Op];

export type AnchorOp = OpsWith<{ anchor: object }>;
export type AnchorNode = NodeOf<AnchorOp>;

export function definitionOf({ op }: Operation): OpDefinition<Operation> {
  return OPS[op] as OpDefinition<Operation>;
}

export function isAnchor(node: Node): node is AnchorNode {
  return definitionOf(node).anchor !== undefined;
}

export function traitsOf(anchor: OperationOf<AnchorOp>): AnchorTraits<Operation> {
  return definitionOf(anchor).anchor as AnchorTraits<Operation>;
}

export function naturalShape(node: AnchorNode): Shape {
  return traitsOf(node).shape(node);
}

/** A node without its type and its inputs. */
export function operationOf<Name extends Op>(node: NodeOf<Name>): OperationOf<Name> {
  const { dtype: _dtype, shape: _shape, inputs: _inputs, ...operation } = node;
  return operation as OperationOf<Name>;
}
