// Writes the table of all transfers.
#pragma once

#include <algorithm>

#include "replay/history/outcome.h"
#include "replay/mpi/observer.h"

namespace foretrace {

class TransferLog final : public Observer {
 public:
  explicit TransferLog(TransferRows& log) : log_(log) {}

  void delivers(const Message& message, const Delivery& delivery) override {
    const Envelope& envelope = message.envelope;
    const Time posted = message.posted[kSender];
    log_.push_back({envelope.from, envelope.to, message.bytes,
                    static_cast<uint32_t>(std::lround(delivery.hops)),
                    static_cast<uint8_t>(envelope.collective), message.call, posted,
                    message.rendezvous ? std::max(posted, message.posted[kReceiver]) : posted,
                    delivery.arrived, message.order()});
  }

 private:
  TransferRows& log_;
};

}  // namespace foretrace
