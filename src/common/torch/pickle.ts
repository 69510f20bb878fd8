import { UserError } from "../errors";
import { called, dictOf, named, PickledObject, setItems } from "./objects";

// The package pickleparser reads negative long integers as positive, lets a key set a prototype, and bounds nothing.

/** Reads pickles of protocols 2 to 5, one after another, as data. Faults are clauses, for the caller to place. */
export class Unpickler {
  position = 0;
  private stack: unknown[] = [];
  private outerStacks: unknown[][] = [];
  private memo = new Map<number, unknown>();

  constructor(
    private readonly data: Buffer,
    /** What stands for a reference to something outside the pickle. */
    private readonly external: (reference: unknown) => unknown,
  ) {}

  next(): unknown {
    [this.stack, this.outerStacks, this.memo] = [[], [], new Map<number, unknown>()];
    for (let code = this.whole(1); code !== 0x2e; code = this.whole(1)) {
      const value = this.step(code);
      if (value !== undefined) this.stack.push(value);
    }
    return this.pop();
  }

  /** What an opcode pushes, if anything. The names are those of Python's pickletools. */
  // prettier-ignore
  private step(code: number): unknown {
    switch (code) {
      case 0x80: /* PROTO */ return void this.skip(1);
      case 0x95: /* FRAME */ return void this.skip(8);
      case 0x28: /* MARK */ this.outerStacks.push(this.stack); return void (this.stack = []);
      case 0x30: /* POP */ return void this.pop();
      case 0x31: /* POP_MARK */ return void this.marked();
      case 0x71: /* BINPUT */ return void this.memo.set(this.whole(1), this.top());
      case 0x72: /* LONG_BINPUT */ return void this.memo.set(this.whole(4), this.top());
      case 0x94: /* MEMOIZE */ return void this.memo.set(this.memo.size, this.top());
      case 0x68: /* BINGET */ return this.recall(this.whole(1));
      case 0x6a: /* LONG_BINGET */ return this.recall(this.whole(4));
      case 0x4e: /* NONE */ return null;
      case 0x88: /* NEWTRUE */ return true;
      case 0x89: /* NEWFALSE */ return false;
      case 0x4b: /* BININT1 */ return this.whole(1);
      case 0x4d: /* BININT2 */ return this.whole(2);
      case 0x4a: /* BININT */ return this.data.readInt32LE(this.skip(4));
      case 0x8a: /* LONG1 */ return longOf(this.sized(1));
      case 0x8b: /* LONG4 */ return longOf(this.sized(4));
      case 0x47: /* BINFLOAT */ return this.data.readDoubleBE(this.skip(8));
      case 0x55: /* SHORT_BINSTRING */ case 0x8c: /* SHORT_BINUNICODE */ return this.sized(1).toString();
      case 0x54: /* BINSTRING */ case 0x58: /* BINUNICODE */ return this.sized(4).toString();
      case 0x8d: /* BINUNICODE8 */ return this.sized(8).toString();
      case 0x43: /* SHORT_BINBYTES */ return this.sized(1);
      case 0x42: /* BINBYTES */ return this.sized(4);
      case 0x8e: /* BINBYTES8 */ case 0x96: /* BYTEARRAY8 */ return this.sized(8);
      case 0x29: /* EMPTY_TUPLE */ case 0x5d: /* EMPTY_LIST */ case 0x8f: /* EMPTY_SET */ return [];
      case 0x85: case 0x86: case 0x87: /* TUPLE1 to TUPLE3 */ return this.last(code - 0x84);
      case 0x74: /* TUPLE */ case 0x91: /* FROZENSET */ return this.marked();
      case 0x61: /* APPEND */ return this.append(this.last(1));
      case 0x65: /* APPENDS */ case 0x90: /* ADDITEMS */ return this.append(this.marked());
      case 0x7d: /* EMPTY_DICT */ return dictOf();
      case 0x73: /* SETITEM */ return this.set(this.last(2));
      case 0x75: /* SETITEMS */ return this.set(this.marked());
      case 0x63: /* GLOBAL */ return named(this.line(), this.line());
      case 0x93: /* STACK_GLOBAL */ return named(...this.pair());
      case 0x52: /* REDUCE */ case 0x81: /* NEWOBJ */ return called(...this.pair());
      case 0x92: /* NEWOBJ_EX */ this.pop(); return called(...this.pair());
      case 0x62: /* BUILD */ return withState(...this.pair());
      case 0x51: /* BINPERSID */ return this.external(this.pop());
      default: throw new UserError(`byte ${this.position} of its pickle is no opcode of protocols 2 to 5`);
    }
  }

  /** Moves on, and says from where. */
  private skip(length: number): number {
    if (length > this.data.length - this.position) throw new UserError("its pickle is cut short");
    return (this.position += length) - length;
  }

  private whole(bytes: number): number {
    const at = this.skip(bytes);
    return bytes === 8 ? Number(this.data.readBigUInt64LE(at)) : this.data.readUIntLE(at, bytes);
  }

  private sized(lengthBytes: number): Buffer {
    return this.data.subarray(this.skip(this.whole(lengthBytes)), this.position);
  }

  private line(): string {
    const end = this.data.indexOf("\n", this.position);
    return this.data.toString("utf8", this.skip(end < 0 ? Infinity : end + 1 - this.position), end);
  }

  private last(count: number): unknown[] {
    return this.stack.length >= count ? this.stack.splice(-count) : damaged();
  }

  private pair = (): [unknown, unknown] => this.last(2) as [unknown, unknown];
  private pop = (): unknown => this.last(1)[0];
  private top = (): unknown => (this.stack.length > 0 ? this.stack.at(-1) : damaged());
  private recall = (key: number): unknown => (this.memo.has(key) ? this.memo.get(key) : damaged());
  private set = (pairs: unknown[]): unknown => setItems(this.pop(), pairs);

  private marked(): unknown[] {
    const items = this.stack;
    this.stack = this.outerStacks.pop() ?? damaged();
    return items;
  }

  private append(items: unknown[]): void {
    const target = this.top();
    const list = target instanceof PickledObject ? target.items : Array.isArray(target) ? target : damaged();
    for (const item of items) list.push(item);
  }
}

function damaged(): never {
  throw new UserError("its pickle is damaged");
}

/** An integer that a double would round is a bigint. */
function longOf(bytes: Buffer): number | bigint {
  const unsigned = BigInt(`0x0${Buffer.from(bytes).reverse().toString("hex")}`);
  const value = BigInt.asIntN(8 * bytes.length, unsigned);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** The attributes of anything else, such as a state dict's `_metadata`, are no part of its data. */
function withState(target: unknown, state: unknown): unknown {
  if (target instanceof PickledObject) target.state = state;
  return target;
}
