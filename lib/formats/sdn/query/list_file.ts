/** Recognizes an OFAC list that was passed where a log of its observations is expected. */
import { decodeLatin1 } from "../../../encoding/bytes.ts";
import { quote } from "../../../encoding/text.ts";
import { Refusal } from "../../../errors/refusal.ts";
import type { ReadOnlyFileSystem } from "../../../fs/file_system.ts";
import { readAt } from "../../../fs/files.ts";

const PROBE_BYTES = 1024;
/** The root elements of SDN_ADVANCED.XML and SDN.XML, after an optional BOM and XML declaration. */
const LIST_START = /^(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(Sanctions|sdnList)\b/;

export function assertNotList(fileSystem: ReadOnlyFileSystem, path: string): void {
  if (fileSystem.stat(path)?.kind !== "file") return;
  const start = decodeLatin1(readAt(fileSystem, path, 0, new Uint8Array(PROBE_BYTES)));
  if (!LIST_START.test(start)) return;
  throw new Refusal("usage", `${quote(path)} is a sanctions list in XML, not an SDN log`, {
    hint: "Pass the directory of a log, as `sealcheck sdn observe DIR` writes it",
  });
}
