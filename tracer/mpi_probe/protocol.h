// Finds out what a message waits for. One of two ranks stays away for a while, and the other sees
// whether its call returns before then.
#pragma once

#include "tracer/mpi_probe/team.h"

namespace foretrace::mpi_probe {

class Protocol {
 public:
  // `away_s` is far longer than a message takes.
  Protocol(Team& pair, double away_s) : pair_(pair), away_s_(away_s) {}

  // The largest send that returns before its receive is posted.
  int largest_early_send(bool receiver_polls, int most) {
    const auto is_early = [&](int bytes) {
      return returns_early([&] { pair_.send(bytes); }, [] {},
                           [&] {
                             receiver_polls ? poll() : sleep_for(away_s_);
                             pair_.receive(bytes);
                           });
    };
    int early = 0;
    int late = 1;
    for (; late < most && is_early(late); late = std::min(4 * late, most)) early = late;
    if (late == most && is_early(most)) return most;
    while (late - early > 1) {
      const int middle = (early + late) / 2;
      (is_early(middle) ? early : late) = middle;
    }
    return early;
  }

  bool needs_receiver(int bytes) {
    MPI_Request request = MPI_REQUEST_NULL;
    return !returns_early(
        [&] { pair_.send(bytes); },
        [&] { MPI_Irecv(pair_.in.data(), bytes, MPI_BYTE, 0, 0, pair_.comm, &request); },
        [&] { finish_late(request); });
  }

  bool needs_sender(int bytes) {
    MPI_Request request = MPI_REQUEST_NULL;
    return !returns_early([&] { pair_.receive(bytes); }, [] {},
                          [&] {
                            MPI_Isend(pair_.out.data(), bytes, MPI_BYTE, 0, 0, pair_.comm,
                                      &request);
                            finish_late(request);
                          });
  }

 private:
  static constexpr int kSignal = 1;
  static constexpr int kNeverSent = 2;

  void finish_late(MPI_Request& request) const {
    sleep_for(away_s_);
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): the caller has started it.
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  void poll() const {
    int found = 0;
    for (const double end_s = now_s() + away_s_; now_s() < end_s;) {
      MPI_Iprobe(pair_.partner, kNeverSent, pair_.comm, &found, MPI_STATUS_IGNORE);
    }
  }

  void signal(bool sends) const {
    sends ? MPI_Send(nullptr, 0, MPI_BYTE, pair_.partner, kSignal, pair_.comm)
          : MPI_Recv(nullptr, 0, MPI_BYTE, pair_.partner, kSignal, pair_.comm, MPI_STATUS_IGNORE);
  }

  // The leader's clock starts before the other rank leaves, so a busy host can make an early call
  // look late, but hardly a late one early.
  bool returns_early(const auto& call, const auto& prepare, const auto& stay_away) {
    constexpr int kTries = 6;
    constexpr int kEnough = 2;
    int early = 0;
    for (int tried = 0; tried < kTries && early < kEnough; ++tried) {
      const double start_s = now_s();
      signal(pair_.leads());
      if (!pair_.leads()) prepare();
      signal(!pair_.leads());
      if (pair_.leads()) spin_until(now_s() + away_s_ / 8);
      pair_.leads() ? call() : stay_away();
      const bool is_early = pair_.leads() && now_s() - start_s < away_s_;
      early += static_cast<int>(pair_.agreed(is_early ? 1 : 0, MPI_MAX));
    }
    return early == kEnough;
  }

  Team& pair_;
  double away_s_;
};

}  // namespace foretrace::mpi_probe
