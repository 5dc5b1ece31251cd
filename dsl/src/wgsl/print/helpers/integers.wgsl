// The methods of integers. Where Rust would panic, each gives some value and never hangs.

// T: i32 u32 i64 u64
fn clamp_T(x: T, low: T, high: T) -> T {
    return min(max(x, low), high);
}

// T: i32 u32 i64 u64
fn abs_diff_T(a: T, b: T) -> U {
    return U(max(a, b) - min(a, b));
}

// T: i32
fn unsigned_abs_T(x: T) -> U {
    return select(U(x), 0 - U(x), x < 0);
}

// T: i64
fn unsigned_abs_T(x: T) -> U {
    return select(U(x), 0 - U(x), is_negative_T(x));
}

// T: i32 i64
// The minimum stays negative, which NVIDIA's builtin assumes away.
fn abs_T(x: T) -> T {
    return T(unsigned_abs_T(x));
}

// T: i64
// By halves, since NVIDIA's compiler can lose the sign of a shifted 64-bit operand.
fn less_T(a: T, b: T) -> bool {
    let high = vec2(i32(a >> 32u), i32(b >> 32u));
    return high.x < high.y || (high.x == high.y && u32(i32(a)) < u32(i32(b)));
}

// T: i64
fn greater_T(a: T, b: T) -> bool {
    return less_T(b, a);
}

// T: i64
fn is_positive_T(x: T) -> bool {
    return less_T(0, x);
}

// T: i32
fn is_positive_T(x: T) -> bool {
    return x > 0;
}

// T: i32
fn is_negative_T(x: T) -> bool {
    return x < 0;
}

// T: i64
// Not `x < 0`, with which lavapipe sees an `abs`, and gets that of a widened `i32` wrong.
fn is_negative_T(x: T) -> bool {
    return i32(x >> 32u) < 0;
}

// T: u32 u64
fn midpoint_T(a: T, b: T) -> T {
    return (a & b) + ((a ^ b) >> 1u);
}

// T: i32 i64
// Rounds towards zero.
fn midpoint_T(a: T, b: T) -> T {
    let below = (a & b) + ((a ^ b) >> 1u);
    return below + (T(below < 0) & (a ^ b));
}

// T: i32 u32 i64 u64
fn pow_T(x: T, n: u32) -> T {
    var result = T(1);
    var square = x;
    for (var bits = n; bits != 0u; bits >>= 1u) {
        if (bits & 1u) == 1u {
            result *= square;
        }
        square *= square;
    }
    return result;
}

// T: i32 u32 i64 u64
fn isqrt_T(x: T) -> T {
    var root = U(0);
    for (var bit = U(1) << (BITS / 2u - 1u); bit != 0; bit >>= 1u) {
        let guess = root | bit;
        root = select(root, guess, guess * guess <= U(x));
    }
    return T(root);
}

// T: i32 u32 i64 u64
fn ilog2_T(x: T) -> u32 {
    return BITS - 1u - leading_zeros_T(x);
}

// T: i32 u32 i64 u64
fn ilog_T(x: T, base: T) -> u32 {
    var count = 0u;
    for (var rest = x; rest >= base && base > 1; rest /= base) {
        count++;
    }
    return count;
}

// T: i32 u32 i64 u64
fn ilog10_T(x: T) -> u32 {
    return ilog_T(x, 10);
}

// T: i32 u32 i64 u64
fn rotate_left_T(x: T, n: u32) -> T {
    return T((U(x) << (n % BITS)) | (U(x) >> ((BITS - n) % BITS)));
}

// T: i32 u32 i64 u64
fn rotate_right_T(x: T, n: u32) -> T {
    return T((U(x) >> (n % BITS)) | (U(x) << ((BITS - n) % BITS)));
}

// T: i32 u32 i64 u64
fn unbounded_shl_T(x: T, n: u32) -> T {
    return select(T(0), x << (n % BITS), n < BITS);
}

// T: i32 u32 i64 u64
fn unbounded_shr_T(x: T, n: u32) -> T {
    return (x >> min(n, BITS - 1u)) >> u32(n >= BITS);
}

// Vulkan counts and reverses the bits of 32-bit integers only.
fn halves(x: u64) -> vec2<u32> {
    return vec2(u32(x), u32(x >> 32u));
}

fn join_halves(words: vec2<u32>) -> u64 {
    return (u64(words.y) << 32u) | u64(words.x);
}

fn count_ones_u64(x: u64) -> u32 {
    return countOneBits(halves(x).x) + countOneBits(halves(x).y);
}

fn leading_zeros_u64(x: u64) -> u32 {
    let counts = countLeadingZeros(halves(x));
    return select(counts.y, 32u + counts.x, counts.y == 32u);
}

fn trailing_zeros_u64(x: u64) -> u32 {
    let counts = countTrailingZeros(halves(x));
    return select(counts.x, 32u + counts.y, counts.x == 32u);
}

// T: i64 u64
fn reverse_bits_T(x: T) -> T {
    let reversed = reverseBits(halves(u64(x)));
    return T((u64(reversed.x) << 32u) | u64(reversed.y));
}

// T: i32 i64
fn count_ones_T(x: T) -> u32 {
    return count_ones_U(U(x));
}

// T: i32 i64
fn leading_zeros_T(x: T) -> u32 {
    return leading_zeros_U(U(x));
}

// T: i32 i64
fn trailing_zeros_T(x: T) -> u32 {
    return trailing_zeros_U(U(x));
}

// T: i32 u32 i64 u64
fn count_zeros_T(x: T) -> u32 {
    return count_ones_T(~x);
}

// T: i32 u32 i64 u64
fn leading_ones_T(x: T) -> u32 {
    return leading_zeros_T(~x);
}

// T: i32 u32 i64 u64
fn trailing_ones_T(x: T) -> u32 {
    return trailing_zeros_T(~x);
}

// T: i32 u32
fn swap_bytes_T(x: T) -> T {
    let pairs = ((u32(x) & 0x00ff00ffu) << 8u) | ((u32(x) >> 8u) & 0x00ff00ffu);
    return T((pairs << 16u) | (pairs >> 16u));
}

// T: i64 u64
fn swap_bytes_T(x: T) -> T {
    let words = halves(u64(x));
    return T((u64(swap_bytes_u32(words.x)) << 32u) | u64(swap_bytes_u32(words.y)));
}

fn mul_high_u32(a: u32, b: u32) -> u32 {
    let low = (a & 0xffffu) * (b & 0xffffu);
    let middle = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
    let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u);
}

// T: i32 u32
// With constants, a range past the last bit would be an error.
fn extract_bits_T(x: T, offset: u32, count: u32) -> T {
    return extractBits(x, offset, count);
}

fn insert_bits_u32(x: u32, bits: u32, offset: u32, count: u32) -> u32 {
    return insertBits(x, bits, offset, count);
}

// T: u32 u64
fn add_overflows_T(a: T, b: T) -> bool {
    return b > ~a;
}

// T: u32 u64
fn sub_overflows_T(a: T, b: T) -> bool {
    return b > a;
}

// T: u32 u64
// By halves, since NVIDIA's compiler can crash on the usual tests.
fn mul_overflows_T(a: T, b: T) -> bool {
    let half = BITS / 2u;
    let high = vec2(a >> half, b >> half);
    let low = vec2(a & (MAX >> half), b & (MAX >> half));
    let middle = high.x * low.y + low.x * high.y + ((low.x * low.y) >> half);
    return (high.x != 0 && high.y != 0) || (middle >> half) != 0;
}

// T: i32 i64
fn add_overflows_T(a: T, b: T) -> bool {
    let sum = T(U(a) + U(b));
    return ((a ^ sum) & (b ^ sum)) < 0;
}

// T: i32 i64
fn sub_overflows_T(a: T, b: T) -> bool {
    return ((a ^ b) & (a ^ T(U(a) - U(b)))) < 0;
}

// T: i32 i64
fn mul_overflows_T(a: T, b: T) -> bool {
    let largest = U(MAX) + U((a ^ b) < 0);
    return b != 0 && unsigned_abs_T(a) > largest / unsigned_abs_T(b);
}

// T: i32 u32 i64 u64
fn pow_overflows_T(x: T, n: u32) -> bool {
    var result = T(1);
    for (var left = min(n, BITS); left > 0u; left--) {
        if mul_overflows_T(result, x) {
            return true;
        }
        result *= x;
    }
    return false;
}

// T: u32 u64
fn saturating_add_T(a: T, b: T) -> T {
    return a + min(b, ~a);
}

// T: u32 u64
fn saturating_sub_T(a: T, b: T) -> T {
    return a - min(a, b);
}

// T: i32 i64
fn saturating_add_T(a: T, b: T) -> T {
    return select(T(U(a) + U(b)), (a >> (BITS - 1u)) ^ MAX, add_overflows_T(a, b));
}

// T: i32 i64
fn saturating_sub_T(a: T, b: T) -> T {
    return select(T(U(a) - U(b)), (a >> (BITS - 1u)) ^ MAX, sub_overflows_T(a, b));
}

// T: u32 u64
fn rem_euclid_T(a: T, b: T) -> T {
    return a % b;
}

// T: u32 u64
fn div_euclid_T(a: T, b: T) -> T {
    return a / b;
}

// T: i32 i64
fn rem_euclid_T(a: T, b: T) -> T {
    let rest = a % b;
    return select(rest, rest + abs_T(b), rest < 0);
}

// T: i32 i64
fn div_euclid_T(a: T, b: T) -> T {
    return a / b - select(T(0), sign(b), a % b < 0);
}

// T: u32 u64
fn div_ceil_T(a: T, b: T) -> T {
    return a / b + T(a % b != 0);
}

// T: u32 u64
fn next_multiple_of_T(a: T, b: T) -> T {
    return div_ceil_T(a, b) * b;
}

// T: u32 u64
fn is_multiple_of_T(a: T, b: T) -> bool {
    return select(a % b, a, b == 0) == 0;
}

// T: u32 u64
fn is_power_of_two_T(x: T) -> bool {
    return x != 0 && (x & (x - 1)) == 0;
}

// T: u32 u64
fn next_power_of_two_T(x: T) -> T {
    return select((MAX >> (leading_zeros_T(x - 1) % BITS)) + 1, T(1), x <= 1);
}
