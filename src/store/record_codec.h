#pragma once

#include "store/codec.h"
#include "store/records.h"

// Between the structs of records.h and the bytes of the log.
namespace escrow::store {

template <class Fact>
struct Decoded {
  Fact fact;
  std::optional<Content> content;
};

template <class Fact>
std::optional<Decoded<Fact>> decode(const log::Record& record) {
  std::optional<Decoded<Fact>> decoded(std::in_place);
  Decoder in(record.payload);
  in(decoded->fact);
  if (!in.rest().empty()) {
    Content& content = decoded->content.emplace();
    Content::head(content, in);
    in(content.properties);
    content.body = in.rest();
  }
  if (!in.ok()) decoded.reset();
  return decoded;
}

template <class... Fact>
bool decode_one_of(const log::Record& record, const auto& use) {
  const auto decode_as = [&]<class T>(std::type_identity<T>) {
    if (record.type != static_cast<log::RecordType>(T::kType)) return false;
    auto decoded = decode<T>(record);
    if (decoded) use(*decoded);
    return decoded.has_value();
  };
  return (decode_as(std::type_identity<Fact>()) || ...);
}

// Calls `use` with the Decoded of whichever type the record has. Fails with kCorrupt if there is none.
Status decode_any(const log::Record& record, const auto& use) {
  if (decode_one_of<Published, Prepared, Scheduled, TxnChanged, TimerCancelled, TopicConfig, GroupConfig, Subscription,
                    MembersSet, OffsetsSet, LocksSet, Trimmed, Discarded, LeasesSet>(record, use)) {
    return {};
  }
  return fail(Fault::kCorrupt, "a record of type {} cannot be decoded", record.type);
}

// All of a record but the text of its properties and its body. Flattened, so that the cursor stays in a register.
template <class Fact>
[[gnu::flatten]] void encode_head(Buffer& out, const Fact& fact, const Content* content) {
  Encoder io(out);
  io(fact);
  if (content == nullptr) return;
  Content::head(*content, io);
  io(content->properties.size());
}

// These replace each zero that means "this very record", and return the message's id.
MessageId resolve(Published& fact, log::RecordRef self);
MessageId resolve(Prepared& fact, log::RecordRef self);
MessageId resolve(Scheduled& fact, log::RecordRef self);

}  // namespace escrow::store
