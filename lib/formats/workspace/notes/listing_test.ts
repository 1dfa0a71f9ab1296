import { deepEqual } from "../../../../testing/assert.ts";
import { createTempDirectory } from "../../../../testing/files.ts";
import { decodeUtf8 } from "../../../encoding/bytes.ts";
import { diskFileSystem } from "../../../fs/disk.ts";
import { NoteReader } from "./listing.ts";

Deno.test("notes that are read together keep their contents, whatever their sizes", () => {
  using directory = createTempDirectory();
  const texts = [0, 5, undefined, 131_066, 131_071, 131_072, 7, 300_000, 1]
    .map((length, index) => length === undefined ? undefined : `${index}`.repeat(length));
  const notes = texts.map((text, index) => ({
    path: `${index}.md`,
    file: text === undefined ? undefined : directory.write(`${index}.md`, text),
  }));
  const reader = new NoteReader(diskFileSystem);
  const actual = [];
  while (actual.length < notes.length) {
    const contents = reader.readLeadingNotes(notes.slice(actual.length));
    actual.push(...contents.map((content) => content && decodeUtf8(content)));
  }
  deepEqual(actual, texts);
});
