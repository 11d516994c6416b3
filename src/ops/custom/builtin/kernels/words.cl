// The word of WORD_BYTES in which data is moved, and a vector of 16 bytes of them.

#if WORD_BYTES == 1
typedef uchar word_t;
#elif WORD_BYTES == 2
typedef ushort word_t;
#elif WORD_BYTES == 4
typedef uint word_t;
#elif WORD_BYTES == 8
typedef uint2 word_t;
#else
typedef uint4 word_t;
#endif

#define PER_VECTOR (16 / WORD_BYTES)
typedef union { uint4 whole; word_t at[PER_VECTOR]; } Vector;

// Stores the vector that starts at word `first` of `count`. Only the last one can be partial.
INLINE void store_vector(const Vector *vector, uint first, uint count, global word_t *words) {
    if (count - first >= PER_VECTOR) {
        *(global uint4 *)(words + first) = vector->whole;
    } else {
        for (uint i = first; i < count; i++) words[i] = vector->at[i - first];
    }
}

