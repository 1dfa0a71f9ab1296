/**
 * The `sealcheck` executable, with every command.
 *
 * @module
 */
import { exitWith } from "./cmd/_execute.ts";
import { dispatch } from "./cmd/mod.ts";

if (import.meta.main) await exitWith(() => dispatch(Deno.args));
