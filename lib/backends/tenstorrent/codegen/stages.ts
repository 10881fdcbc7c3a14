// Writes the statements that take an expression through its stages, and counts their work.
import { TILE_BYTES } from "../driver/driver.js";
import { loadOf, PREPARING, sweepOf, type VectorWork, vectorsIn } from "../roofline/vector.js";
import type { Stage, Sweep } from "./allocate.js";
import type { ExpressionContext } from "./code.js";
import { defineSweep, instructionsOf, parametersOf } from "./sweep.js";
import { callOf } from "./tile-functions.js";
import type { Computation } from "./values.js";

export const NAMESPACE = "tenstile::math";

type Load = Extract<Stage, { kind: "load" }>;

export class StageWriter {
  readonly definitions: string[] = [];
  readonly statements: string[] = [];
  readonly works: VectorWork[] = [];
  /** Those since the last other stage, which may come in any order. */
  #loads: Load[] = [];
  /** Whether the unpacker is prepared for halves or for whole words, if for either. */
  #takesHalves: boolean | undefined;

  constructor(
    private readonly computation: Computation,
    private readonly context: ExpressionContext,
    stages: readonly Stage[],
  ) {
    if (context.startsPrepared) this.#takesHalves = false;
    for (const stage of stages) {
      if (stage.kind === "load") this.#loads.push(stage);
      else if (stage.kind === "sweep") this.#sweep(stage);
      else {
        this.#loadAlone();
        this.statements.push(...callOf(stage.tileFunction, stage.tiles));
        this.#takesHalves = undefined;
      }
    }
    this.#loadAlone();
  }

  get isPreparedForWords(): boolean {
    return this.#takesHalves === false;
  }

  /** Gives the calls that fill in the rows of those that are broadcasts, which a sweep must make. */
  #load(): { callee: string; buffer: number }[] {
    const switches = ({ operand }: Load): number => Number(operand.isHalves !== Boolean(this.#takesHalves));
    const loads = this.#loads.splice(0).sort((a, b) => switches(a) - switches(b));
    return loads.map(({ operand: { index, isHalves }, tile }) => {
      const buffer = this.context.firstOperand + index;
      if (isHalves !== this.#takesHalves) {
        this.statements.push(`prepare_loads(${buffer});`);
        this.works.push(PREPARING);
      }
      this.#takesHalves = isHalves;
      this.statements.push(`load_operand(${buffer}, ${tile});`);
      this.works.push(loadOf(isHalves ? TILE_BYTES.u16 : TILE_BYTES.f32));
      return { callee: `repeat_first_row<${tile}>`, buffer };
    });
  }

  #loadAlone(): void {
    for (const { callee, buffer } of this.#load()) {
      const sweep = `MATH((${NAMESPACE}::run_sweep(0, ${callee})));`;
      this.statements.push(`if (repeats_rows(${buffer})) {`, `  ${sweep}`, "}");
    }
  }

  #sweep(sweep: Sweep): void {
    const { computation, context } = this;
    const name = `${context.name}_sweep${this.definitions.length > 0 ? this.definitions.length + 1 : ""}`;
    const opening = this.#load().map(({ callee, buffer }) => `if (repeats_rows(${buffer})) ${callee}();`);
    const values = [context.rows.source, ...parametersOf(sweep).map(({ index }) => context.scalar(index))];
    this.definitions.push(defineSweep(name, sweep, computation, opening));
    this.statements.push(`MATH((${NAMESPACE}::run_sweep(0, ${NAMESPACE}::${name}, ${values.join(", ")})));`);
    this.works.push(sweepOf(vectorsIn(context.rows.count) * instructionsOf(sweep, computation)));
  }
}
