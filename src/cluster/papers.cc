#include "cluster/papers.h"

#include "store/codec.h"
#include "store/sealed_file.h"

namespace escrow::cluster {
namespace {

constexpr std::uint32_t kPapersVersion = 1;
constexpr std::uint64_t kRoomForPapers = 64 * kKiB;

// The log keeps the rest of its reserve.
Status take_room_from_reserve(Folder& folder) {
  ESCROW_TRY(folder.open(log::kReserveFile, OpenMode::kRead));
  const auto reserve = folder.open(log::kReserveFile, OpenMode::kWrite);
  ESCROW_TRY(reserve);
  const auto size = (*reserve)->size();
  ESCROW_TRY(size);
  ESCROW_TRY((*reserve)->truncate(*size - std::min(*size, kRoomForPapers)));
  return (*reserve)->sync();
}

}  // namespace

Result<Papers> Papers::read(Folder& folder) {
  const auto bytes = store::read_sealed(folder, log::kReplicaFile);
  if (!bytes && bytes.error().fault == Fault::kCorrupt) {
    return fail(Fault::kCorrupt, "{}; move the data folder away, and this node joins as a new replica",
                bytes.error().message);
  }
  ESCROW_TRY(bytes);
  store::Decoder in(*bytes);
  std::uint32_t version = 0;
  Papers papers;
  in(version, papers);
  if (version != kPapersVersion || !in.ok()) {
    return fail(Fault::kUnsupported, "{} needs a newer Escrow", folder.path_of(log::kReplicaFile));
  }
  return papers;
}

Status Papers::write(Folder& folder) const {
  Buffer bytes;
  store::Encoder{bytes}(kPapersVersion, *this);
  const auto save = [&] { return store::write_sealed(folder, log::kReplicaFile, bytes.view()); };
  // A replica that cannot save an epoch must stop, and at a failover its shard needs it most.
  Status saved = save();
  if (saved || saved.error().fault != Fault::kNoSpace || !take_room_from_reserve(folder)) return saved;
  return save();
}

Status check_belongs(Folder& log, std::optional<ClusterId> cluster) {
  const auto papers = Papers::read(log);
  if (!papers && papers.error().fault == Fault::kNotFound) return {};
  ESCROW_TRY(papers);
  const std::string path = log.path_of(log::kReplicaFile);
  if (!cluster) {
    return fail(Fault::kConflict,
                "{} shows that this folder is a replica; set etcdEndpoints, or delete that file to leave its cluster "
                "for good",
                path);
  }
  if (papers->cluster == *cluster) return {};
  return fail(Fault::kConflict,
              "{} shows that this folder belongs to another cluster ({:016x}) than the one in etcd ({}); check "
              "etcdEndpoints and brokerClusterName",
              path, papers->cluster.value, *cluster ? fmt::format("{:016x}", cluster->value) : "none yet");
}

}  // namespace escrow::cluster
