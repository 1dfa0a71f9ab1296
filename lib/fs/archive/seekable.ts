/**
 * Random access to deflated data in bounded memory, as in zlib's `zran.c`: a read resumes from the
 * nearest saved state of the inflater.
 */
import { LruCache } from "../lru_cache.ts";
import { createCorruptionError } from "./errors.ts";
import {
  createInflateState,
  type DeflateSource,
  inflateNext,
  type InflateState,
} from "./inflater.ts";
import { PAGE_BYTES, readPages } from "../pages.ts";

/** Each takes about 40 kB. */
const MAX_CHECKPOINTS_PER_FILE = 512;

export interface DeflatedFile {
  /** Unique to this content, on every thread. */
  cacheKey: string;
  source: DeflateSource;
  /** The inflated size. */
  size: number;
}

interface SeekIndex {
  /** The states at evenly spaced pages, as far as the file has been read. */
  checkpoints: InflateState[];
  /** Where the last read ended. */
  cursor?: { pageIndex: number; state: InflateState };
}

// Every task reopens its file system, and a run may mount thousands. Only caches that belong to
// the thread both outlast a task and bound the total.
const pageCache = new LruCache<string, Uint8Array>(16 * 2 ** 20);
const indexCache = new LruCache<string, SeekIndex>(2 * MAX_CHECKPOINTS_PER_FILE);
/** What a cached page takes besides its bytes. */
const PAGE_OVERHEAD_BYTES = 512;

export function readDeflatedAt(file: DeflatedFile, offset: number, target: Uint8Array): Uint8Array {
  return readPages(file.size, offset, target, (pageIndex) => {
    const key = `${file.cacheKey} ${pageIndex}`;
    const page = pageCache.get(key) ?? inflatePage(file, pageIndex);
    pageCache.set(key, page, page.length + PAGE_OVERHEAD_BYTES);
    return page;
  });
}

function inflatePage({ cacheKey, source, size }: DeflatedFile, pageIndex: number): Uint8Array {
  const stride = Math.ceil(size / PAGE_BYTES / MAX_CHECKPOINTS_PER_FILE);
  const index = indexCache.get(cacheKey) ?? { checkpoints: [] };
  const { checkpoints } = index;
  const nearest = Math.min(Math.floor(pageIndex / stride), checkpoints.length);
  let { cursor } = index;
  if (!cursor || cursor.pageIndex > pageIndex || cursor.pageIndex < nearest * stride) {
    const state = nearest === 0
      ? createInflateState(source)
      : structuredClone(checkpoints[nearest - 1]);
    cursor = { pageIndex: nearest * stride, state };
  }
  // An error leaves the cursor in the middle of a page.
  index.cursor = undefined;

  const buffer = new Uint8Array(Math.min(PAGE_BYTES, size));
  let page: Uint8Array = buffer;
  for (; cursor.pageIndex <= pageIndex; cursor.pageIndex++) {
    if (cursor.pageIndex === (checkpoints.length + 1) * stride) {
      checkpoints.push(structuredClone(cursor.state));
    }
    const length = Math.min(PAGE_BYTES, size - cursor.pageIndex * PAGE_BYTES);
    page = inflateNext(source, cursor.state, buffer.subarray(0, length));
    if (page.length < length) throw createCorruptionError("it changed while it was being read");
  }
  if (size > PAGE_BYTES) indexCache.set(cacheKey, { checkpoints, cursor }, checkpoints.length + 1);
  return page;
}
