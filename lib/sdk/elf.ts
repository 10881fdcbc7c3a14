const ELF64_MAGIC = Buffer.from("\x7fELF\x02\x01", "latin1");
const PT_LOAD = 1;
const PT_DYNAMIC = 2;
const PF_W = 2;
const PAGE_BYTES = 4096;

interface Segment {
  readonly type: number;
  readonly flagsOffset: number;
  readonly firstPage: number;
  readonly endPage: number;
}

function segmentsOf(elf: Buffer): Segment[] {
  const wide = (offset: number): number => Number(elf.readBigUInt64LE(offset));
  const [table, entryBytes, count] = [wide(0x20), elf.readUInt16LE(0x36), elf.readUInt16LE(0x38)];
  return Array.from({ length: count }, (_, index) => {
    const entry = table + index * entryBytes;
    const [address, bytes] = [wide(entry + 0x10), wide(entry + 0x28)];
    return {
      type: elf.readUInt32LE(entry),
      flagsOffset: entry + 4,
      firstPage: Math.floor(address / PAGE_BYTES),
      endPage: Math.ceil((address + bytes) / PAGE_BYTES),
    };
  });
}

/**
 * The loader writes to `.dynamic`, so a program crashes at load if a read-only segment shares a page with it.
 * Makes such segments writable, in place, and returns whether there were any.
 */
export function unprotectDynamicSection(file: Buffer): boolean {
  if (!file.subarray(0, ELF64_MAGIC.length).equals(ELF64_MAGIC)) return false;
  const segments = segmentsOf(file);
  const dynamic = segments.find(({ type }) => type === PT_DYNAMIC);
  if (!dynamic) return false;
  const faulty = segments
    .filter(({ type, flagsOffset }) => type === PT_LOAD && !(file[flagsOffset] & PF_W))
    .filter(({ firstPage, endPage }) => firstPage < dynamic.endPage && dynamic.firstPage < endPage);
  for (const { flagsOffset } of faulty) file[flagsOffset] |= PF_W;
  return faulty.length > 0;
}
