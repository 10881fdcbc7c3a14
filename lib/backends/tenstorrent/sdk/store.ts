// The SDK's part of the user's cache: folders that are made once, whoever else is making them too.

import { cacheKey } from "../../../files/cache.js";
import { DiskCache } from "../../../files/disk-cache.js";

/** Each release of tenstile or of the SDK has a worker of its own, and a user's projects may be on several. */
const MOST_OF_A_KIND = 8;

/** Names that differ only in their digest are of one kind. */
const kindOf = (name: string): string | undefined => /^(\w+)-[0-9a-f]{16}$/.exec(name)?.[1];

const cache = new DiskCache({
  path: ["sdk"],
  evict(entries, adding) {
    const kind = kindOf(adding);
    const siblings = entries.filter(({ name }) => kind && kindOf(name) === kind && name !== adding);
    return siblings.slice(MOST_OF_A_KIND - 1);
  },
});

export function digest(...parts: readonly string[]): string {
  return cacheKey(...parts).slice(0, 16);
}

/** The folder of that name, if it was made to the end. */
export function findStored(name: string): string | undefined {
  return cache.findFolder(name);
}

/** Has `make` fill an empty folder, unless that is done. */
export function store(name: string, make: (folder: string) => Promise<void>): Promise<string> {
  return cache.folder(name, make);
}
