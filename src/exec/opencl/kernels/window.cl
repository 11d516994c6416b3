// A kernel that slides over the spatial axes of an [N, D, H, W, C] tensor. Axes that an operator
// lacks have size 1.

typedef struct {
    Divisor output, taps;
    int input, stride, dilation, pad;
} WindowAxis;

typedef struct { WindowAxis z, y, x; } Window;

// The input position that the first tap reads for an output position.
INLINE int origin_of(WindowAxis axis, int output) { return output * axis.stride - axis.pad; }

INLINE bool is_inside(WindowAxis axis, int position) { return (uint)position < (uint)axis.input; }
