// A box of elements that lies in one tensor with some strides, and in another with others.
// Negative strides wrap.

typedef struct { Divisor size; uint from, to; } Axis;

// The first element's offsets, and the axes from the innermost out.
typedef struct { uint from, to; Axis axes[RANK]; } Box;

// The two offsets of the element that is at `index` in the box.
INLINE uint2 offsets_of(uint index, Box box) {
    uint2 offsets = (uint2)(box.from, box.to);
    UNROLL for (uint axis = 0; axis < RANK; axis++) {
        const uint coordinate = split(&index, box.axes[axis].size);
        offsets += coordinate * (uint2)(box.axes[axis].from, box.axes[axis].to);
    }
    return offsets;
}
