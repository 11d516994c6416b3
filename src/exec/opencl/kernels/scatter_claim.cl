// SCATTER's first pass: each index claims its row in `owners`, which starts as all -1.

kernel void scatter_claim(global const index_t *indices, Divisor width, int rows, uint count,
                          global int *owners, global uint *status) {
    const uint i = get_global_id(0);
    if (i >= count) return;
    const index_t k = indices[i];
    const bool ok = !is_less(k, 0) && is_less(k, rows) &&
                    atomic_xchg(owners + quotient(i, width) * rows + (uint)k, (int)i) < 0;
    report(ok, status);
}
