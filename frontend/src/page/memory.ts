// The engine's memory and kernels. The other half is mdwidget/backends/wasm/images.py.

/** Arrays that point to each other. The first is a state: 64-bit words, some of which are addresses. */
export interface Image {
  /** A segment that is all zeros has the blob -1. */
  segments: [bytes: number, blob: number][];
  links: [segment: number, word: number, kind: number, target: number][];
}

export type Kernel = (state: number, first: bigint, count: bigint) => void;

const [OWN, BASE] = [0, 1];
const [PAGE, STACK] = [65536, 4 * 65536];
/** Kernels read and write whole vectors past an array's end. */
const [ALIGNMENT, PADDING] = [64, 128];

export class Memory {
  private readonly memory = new WebAssembly.Memory({ initial: STACK / PAGE });
  private readonly table = new WebAssembly.Table({ element: "anyfunc", initial: 1 });
  private readonly imports = {
    env: {
      __linear_memory: this.memory,
      __indirect_function_table: this.table,
      __stack_pointer: new WebAssembly.Global({ value: "i32", mutable: true }, STACK),
    },
  };
  /** Each kernel's place in the table, by its blob. */
  private readonly places = new Map<number, number>();
  private base: number[] = [];
  private baseEnd = STACK;
  private end = STACK;
  /** Nothing has been written from here on. */
  private untouched = STACK;

  /** `fused` gives each kernel's faster twin, which a browser may not be able to run. */
  constructor(
    private readonly blobs: Uint8Array<ArrayBuffer>[],
    private readonly fused: Record<number, number>,
  ) {}

  /** It lasts until the next image is loaded. */
  get buffer(): ArrayBuffer {
    return this.memory.buffer;
  }

  kernel(blob: number): Kernel {
    return this.table.get(this.placeOf(blob));
  }

  /** In place of everything. Returns its state's address, as `add` does. */
  loadBase(image: Image): number {
    this.end = STACK;
    this.base = this.load(image);
    this.baseEnd = this.end;
    return this.base[0];
  }

  add(image: Image): number {
    return this.load(image)[0];
  }

  dropAllButBase(): void {
    this.end = this.baseEnd;
  }

  private placeOf(blob: number): number {
    let place = this.places.get(blob);
    if (place === undefined) {
      const faster = this.blobs[this.fused[blob]];
      const code = WebAssembly.validate(faster) ? faster : this.blobs[blob];
      const { exports } = new WebAssembly.Instance(new WebAssembly.Module(code), this.imports);
      place = this.table.grow(1);
      this.table.set(place, exports.kernel);
      this.places.set(blob, place);
    }
    return place;
  }

  private load({ segments, links }: Image): number[] {
    const start = this.end;
    const addresses = segments.map(([bytes]) => {
      const address = this.end;
      this.end += Math.ceil((bytes + PADDING) / ALIGNMENT) * ALIGNMENT;
      return address;
    });
    this.memory.grow(Math.max(0, Math.ceil((this.end - this.buffer.byteLength) / PAGE)));
    const [bytes, words] = [new Uint8Array(this.buffer), new BigInt64Array(this.buffer)];
    bytes.fill(0, start, Math.min(this.end, this.untouched));
    this.untouched = Math.max(this.untouched, this.end);
    for (const [k, [, blob]] of segments.entries()) if (blob >= 0) bytes.set(this.blobs[blob], addresses[k]);
    for (const [segment, word, kind, target] of links) {
      const value =
        kind === OWN ? addresses[target] : kind === BASE ? this.base[target] : this.placeOf(target);
      words[addresses[segment] / 8 + word] = BigInt(value);
    }
    return addresses;
  }
}
