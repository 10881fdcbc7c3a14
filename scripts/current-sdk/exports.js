// Does libtt_metal.so export every function that the Mesh adapter calls, with those parameters?
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "#lib/native/addon.js";
import { runTool } from "#lib/sdk/tool.js";

const SOURCES = ["mesh_api.h", "program.h", "main.cpp"];
const CORES = "variant<xy_pair, CoreRange, CoreRangeSet> const&";

// As `nm` spells them, less namespaces and defaulted template arguments.
const SIGNATURES = [
  "MeshDevice::create_unit_meshes(vector<int> const&, unsigned long, unsigned long, unsigned long, DispatchCoreConfig const&, span<unsigned int const>, unsigned long)",
  "MeshDevice::allocator() const",
  "MeshDevice::arch() const",
  "MeshDevice::compute_with_storage_grid_size() const",
  "MeshDevice::l1_size_per_core() const",
  "MeshDevice::mesh_command_queue(optional<unsigned char>) const",
  "MeshDevice::shape() const",
  "MeshDevice::worker_core_from_logical_core(xy_pair const&) const",
  "Allocator::get_bank_size(BufferType const&) const",
  "Allocator::get_base_allocator_addr(HalMemType const&) const",
  "Allocator::get_num_banks(BufferType const&) const",
  "MeshBuffer::create(variant<ReplicatedBufferConfig, ShardedBufferConfig> const&, DeviceLocalBufferConfig const&, MeshDevice*, optional<unsigned long>)",
  "MeshCommandQueueBase::enqueue_read_mesh_buffer(void*, shared_ptr<MeshBuffer> const&, bool)",
  "MeshCommandQueueBase::enqueue_write_mesh_buffer(shared_ptr<MeshBuffer> const&, void const*, bool)",
  "MeshCoordinateRange::MeshCoordinateRange(MeshShape const&)",
  "MeshWorkload::MeshWorkload()",
  "MeshWorkload::MeshWorkload(MeshWorkload&&)",
  "MeshWorkload::add_program(MeshCoordinateRange const&, Program&&)",
  "MeshWorkload::get_programs()",
  "EnqueueMeshWorkload(MeshCommandQueue&, MeshWorkload&, bool)",
  "Finish(MeshCommandQueue&, span<StrongType<unsigned char, SubDeviceIdTag> const>)",
  "CoreRange::CoreRange(xy_pair const&, xy_pair const&)",
  "CircularBufferConfig::CircularBufferConfig(unsigned int, map<unsigned char, DataFormat> const&)",
  "CircularBufferConfig::set_page_size(unsigned char, unsigned int)",
  "CreateProgram()",
  `CreateCircularBuffer(Program&, ${CORES}, CircularBufferConfig const&)`,
  "CreateSemaphore(Program&, variant<CoreRange, CoreRangeSet> const&, unsigned int)",
  `CreateKernelFromString(Program&, basic_string<char> const&, ${CORES}, variant<DataMovementConfig, ComputeConfig> const&)`,
  `SetRuntimeArgs(Program const&, unsigned int, ${CORES}, span<unsigned int const>)`,
  "SetCommonRuntimeArgs(Program const&, unsigned int, span<unsigned int const>)",
  "GetCommonRuntimeArgs(Program const&, unsigned int)",
];

const NAMESPACES = /\b(?:std|__cxx11|ttsl|tt|tt_metal|distributed)::/g;
const DEFAULT_ARGUMENTS =
  /, (?:(?:allocator|less|char_traits)<(?:[^<>]|<[^<>]*>)*> ?|18446744073709551615ul)/g;
/** A call of one of the SDK's functions, or of a method of one of its objects. */
const SDK_CALL =
  /(?:\b(?:metal|mesh)::(?:\w+::)?|\b(?:chip_->|(?:chip|allocator|workload|config)\.)|queue\(\)\.)(\w+)\(/g;

export async function checkExports(root) {
  const library = join(root, "build/lib/libtt_metal.so");
  const listing = await runTool("nm", ["-DCj", "--defined-only", library], {
    failure: "IO_ERROR",
    ifMissing: "Install binutils",
  });
  const exported = new Set(listing.replace(NAMESPACES, "").replace(DEFAULT_ARGUMENTS, "").split("\n"));
  const adapter = SOURCES.map((name) =>
    readFileSync(join(PACKAGE_ROOT, "native/metalium", name), "utf8"),
  ).join("");
  const unlisted = [...adapter.matchAll(SDK_CALL)]
    .map(([, name]) => name)
    .filter((name) => !SIGNATURES.some((signature) => new RegExp(`\\b${name}\\(`).test(signature)));
  return {
    checked: `${SIGNATURES.length} functions that the Mesh adapter calls`,
    problems: [
      ...SIGNATURES.filter((signature) => !exported.has(signature)).map(
        (signature) => `not exported: ${signature}`,
      ),
      ...unlisted.map((name) => `the adapter calls ${name}, which this script does not list`),
    ],
  };
}
