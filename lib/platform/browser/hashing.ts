import { createRIPEMD160, createSHA1, createSHA256, type IHasher } from "hash-wasm";
import type { HashAlgorithm, Hasher } from "../hashing.ts";

/** Creating a WebAssembly instance is asynchronous, so the hashers of an algorithm share one. */
interface SharedInstance {
  wasm: IHasher;
  /** The hasher whose state is loaded. */
  owner?: WasmHasher;
}

const INSTANCES: Record<HashAlgorithm, SharedInstance> = {
  sha256: { wasm: await createSHA256() },
  sha1: { wasm: await createSHA1() },
  ripemd160: { wasm: await createRIPEMD160() },
};

class WasmHasher implements Hasher {
  readonly #instance: SharedInstance;
  /** The state while another hasher owns the instance. */
  #state: Uint8Array | "empty" | "finalized";

  constructor(instance: SharedInstance, state: Uint8Array | "empty") {
    this.#instance = instance;
    this.#state = state;
  }

  update(data: Uint8Array | string): Hasher {
    this.#acquireInstance().update(data);
    return this;
  }

  digest(encoding: "hex"): string {
    const digest = this.#acquireInstance().digest(encoding);
    this.#instance.owner = undefined;
    this.#state = "finalized";
    return digest;
  }

  copy(): Hasher {
    return new WasmHasher(this.#instance, this.#acquireInstance().save());
  }

  #acquireInstance(): IHasher {
    const { wasm, owner } = this.#instance;
    if (owner === this) return wasm;
    if (this.#state === "finalized") throw new Error("The hasher was used after its digest");
    if (owner) owner.#state = wasm.save();
    this.#instance.owner = this;
    return this.#state === "empty" ? wasm.init() : wasm.load(this.#state);
  }
}

export function createHasher(algorithm: HashAlgorithm = "sha256"): Hasher {
  return new WasmHasher(INSTANCES[algorithm], "empty");
}

export function createPrefixedSha256(prefix: Uint8Array): (data: Uint8Array) => string {
  return (data) => createHasher().update(prefix).update(data).digest("hex");
}
