// The sizes that Score-P records: as if every rank sent straight to every recipient, itself too.
// They are not bytes on the wire. Arguments that MPI ignores on a rank are not read there.
#pragma once

#include <mpi.h>

#include <cstdint>

namespace foretrace::pmpi {

struct Sizes {
  uint64_t sent = 0;
  uint64_t received = 0;
  // One rank's block, which cannot be told from the two above once MPI_IN_PLACE is used.
  uint64_t block = 0;
};

inline uint64_t bytes(int count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count > 0) PMPI_Type_size_x(type, &size);
  return static_cast<uint64_t>(size) * static_cast<uint64_t>(count);
}

inline uint64_t received_bytes(const MPI_Status& status) {
  MPI_Count count = 0;
  PMPI_Get_elements_x(&status, MPI_BYTE, &count);
  return count > 0 ? static_cast<uint64_t>(count) : 0;
}

// The size rules for rank `rank` of `ranks`.
class SizeRules {
 public:
  SizeRules(uint64_t rank, uint64_t ranks) : rank_(rank), ranks_(ranks) {}

  [[nodiscard]] Sizes bcast(int count, MPI_Datatype type, int root) const {
    const uint64_t block = bytes(count, type);
    return {is(root) ? ranks_ * block : 0, block, block};
  }

  Sizes reduce(const void* own, int count, MPI_Datatype type, int root) const {
    return gather(own, count, type, count, type, root);
  }

  // `own` is this rank's block, `each` the root's description of all blocks.
  Sizes gather(const void* own, int own_count, MPI_Datatype own_type, int each_count,
               MPI_Datatype each_type, int root) const {
    const uint64_t block = is(root) ? bytes(each_count, each_type) : bytes(own_count, own_type);
    return towards_root(own, root, block, ranks_ * block);
  }

  Sizes gatherv(const void* own, int own_count, MPI_Datatype own_type, const int* counts,
                MPI_Datatype each_type, int root) const {
    if (!is(root)) return towards_root(own, root, bytes(own_count, own_type), 0);
    return towards_root(own, root, bytes(counts[rank_], each_type), total(counts, each_type));
  }

  // A scatter is a gather backwards.
  static Sizes reversed(Sizes sizes) { return {sizes.received, sizes.sent, sizes.block}; }

  // Allreduce, Allgather, Alltoall and Reduce_scatter_block.
  Sizes everyone(const void* own, int count, MPI_Datatype type) const {
    const uint64_t block = bytes(count, type);
    return {peers(own) * block, peers(own) * block, block};
  }

  Sizes allgatherv(const void* own, const int* counts, MPI_Datatype type) const {
    const uint64_t block = bytes(counts[rank_], type);
    return {peers(own) * block, total(counts, type) - (own == MPI_IN_PLACE ? block : 0), block};
  }

  // `Types` is one datatype (Alltoallv) or one for each rank (Alltoallw).
  template <class Types>
  Sizes alltoallv(const void* own, const int* send_counts, Types send_types, const int* counts,
                  Types types) const {
    const uint64_t received = total(counts, types);
    if (own != MPI_IN_PLACE) {
      const uint64_t sent = total(send_counts, send_types);
      return {sent, received, mean_to_others(sent - part(send_counts, send_types, rank_))};
    }
    const uint64_t others = received - part(counts, types, rank_);
    return {others, others, mean_to_others(others)};
  }

  Sizes scan(const void* own, int count, MPI_Datatype type) const {
    if (own == MPI_IN_PLACE) return exscan(count, type);
    const uint64_t block = bytes(count, type);
    return {(ranks_ - rank_) * block, (rank_ + 1) * block, block};
  }

  [[nodiscard]] Sizes exscan(int count, MPI_Datatype type) const {
    const uint64_t block = bytes(count, type);
    return {(ranks_ - rank_ - 1) * block, rank_ * block, block};
  }

 private:
  [[nodiscard]] bool is(int root) const { return static_cast<uint64_t>(root) == rank_; }
  uint64_t peers(const void* own) const { return own == MPI_IN_PLACE ? ranks_ - 1 : ranks_; }
  [[nodiscard]] uint64_t mean_to_others(uint64_t sum) const {
    return ranks_ > 1 ? sum / (ranks_ - 1) : 0;
  }

  Sizes towards_root(const void* own, int root, uint64_t block, uint64_t all) const {
    if (!is(root)) return {block, 0, block};
    return own == MPI_IN_PLACE ? Sizes{0, all - block, block} : Sizes{block, all, block};
  }

  static uint64_t part(const int* counts, MPI_Datatype type, uint64_t rank) {
    return bytes(counts[rank], type);
  }
  static uint64_t part(const int* counts, const MPI_Datatype* types, uint64_t rank) {
    return bytes(counts[rank], types[rank]);
  }
  template <class Types>
  uint64_t total(const int* counts, Types types) const {
    uint64_t sum = 0;
    for (uint64_t rank = 0; rank < ranks_; ++rank) sum += part(counts, types, rank);
    return sum;
  }

  uint64_t rank_;
  uint64_t ranks_;
};

}  // namespace foretrace::pmpi
