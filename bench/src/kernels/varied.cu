// The kernels of varied.rs, line for line.

KERNEL kmeans(U dims, IN(float, points), IN(float, centres), OUT(U, out)) {
  U i = GX;
  if (i < out_len) {
    U best = 0;
    float least = INFINITY;
    for (U c = 0; c < centres_len / dims; c++) {
      float distance = 0;
      for (U d = 0; d < dims; d++) {
        float difference = points[i * dims + d] - centres[c * dims + d];
        distance += difference * difference;
      }
      if (distance < least) best = c, least = distance;
    }
    out[i] = best;
  }
}

KERNEL bilateral(int n, int radius, IN(float, x), OUT(float, out)) {
  int c = GX, r = GY;
  if (r >= n || c >= n) return;
  float centre = x[r * n + c], sum = 0, total = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) {
      int row = r + dy, column = c + dx;
      if (row < 0 || row >= n || column < 0 || column >= n) continue;
      float value = x[row * n + column], difference = value - centre;
      float weight = expf(-.05f * (dx * dx + dy * dy) - 8 * difference * difference);
      sum += weight * value;
      total += weight;
    }
  out[r * n + c] = sum / total;
}

__device__ float length(float x, float y, float z) { return sqrtf(x * x + y * y + z * z); }

__device__ float scene(float x, float y, float z) {
  float sphere = length(x + .8f, y, z - 4) - 1;
  float qx = fabsf(x - 1.2f) - .6f, qy = fabsf(y + .3f) - .6f, qz = fabsf(z - 4.5f) - .6f;
  float cube = length(fmaxf(qx, 0), fmaxf(qy, 0), fmaxf(qz, 0)) +
               fminf(fmaxf(fmaxf(qx, qy), qz), 0) - .1f;
  return fminf(fminf(sphere, cube), y + 1);
}

KERNEL raymarch(U n, OUT(float, out)) {
  U c = GX, r = GY;
  if (r < n && c < n) {
    float u = (float)c / n - .5f, v = .5f - (float)r / n, scale = rsqrtf(u * u + v * v + 1);
    float rx = u * scale, ry = v * scale, rz = scale, t = 0, light = 0;
    for (int step = 0; step < 128; step++) {
      float x = rx * t, y = ry * t, z = rz * t, d = scene(x, y, z);
      if (d < .001f) {
        float sx = scene(x + .01f, y, z) - d, sy = scene(x, y + .01f, z) - d;
        float sz = scene(x, y, z + .01f) - d;
        light = fmaxf((sx * .48f + sy * .64f - sz * .6f) * rsqrtf(sx * sx + sy * sy + sz * sz), 0);
        break;
      }
      t += d;
      if (t > 50) break;
    }
    out[r * n + c] = light;
  }
}

KERNEL edit_distance(IN(U, texts), IN(U, pattern), OUT(U, out)) {
  U i = GX;
  if (i < out_len) {
    U row[33];
    for (U j = 0; j < 33; j++) row[j] = j;
    for (U k = 0; k < pattern_len; k++) {
      U diagonal = row[0];
      row[0] += 1;
      for (U j = 1; j < 33; j++) {
        U cost = texts[i * 32 + j - 1] % 4 == pattern[k] % 4 ? 0 : 1;
        U best = min(min(diagonal + cost, row[j] + 1), row[j - 1] + 1);
        diagonal = row[j];
        row[j] = best;
      }
    }
    out[i] = row[32];
  }
}

__constant__ U SHA_ROUNDS[64] = {
  0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
  0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
  0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
  0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
  0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
  0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
  0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
  0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

__device__ U rotate(U x, U by) { return x >> by | x << (32 - by); }

KERNEL sha256(IN(U, blocks), OUT(U, out)) {
  U i = GX;
  if (i < out_len) {
    U w[64];
    for (int t = 0; t < 16; t++) w[t] = blocks[i * 16 + t];
    for (int t = 16; t < 64; t++) {
      U p = w[t - 15], q = w[t - 2];
      U s0 = rotate(p, 7) ^ rotate(p, 18) ^ p >> 3, s1 = rotate(q, 17) ^ rotate(q, 19) ^ q >> 10;
      w[t] = w[t - 16] + s0 + w[t - 7] + s1;
    }
    U a = 0x6a09e667, b = 0xbb67ae85, c = 0x3c6ef372, d = 0xa54ff53a;
    U e = 0x510e527f, f = 0x9b05688c, g = 0x1f83d9ab, h = 0x5be0cd19;
    for (int t = 0; t < 64; t++) {
      U s1 = rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25);
      U first = h + s1 + ((e & f) ^ (~e & g)) + SHA_ROUNDS[t] + w[t];
      U second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      h = g, g = f, f = e, e = d + first;
      d = c, c = b, b = a, a = first + second;
    }
    out[i] = a + 0x6a09e667;
  }
}

struct CrcTable {
  U entries[256] = {};
  constexpr CrcTable() {
    for (U at = 0; at < 256; at++) {
      U crc = at;
      for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ crc % 2 * 0xedb88320;
      entries[at] = crc;
    }
  }
};
// Constant memory is slow where threads read different entries.
__device__ const CrcTable CRC_TABLE;

KERNEL crc32(U width, IN(U, records), OUT(U, out)) {
  U i = GX;
  if (i < out_len) {
    U crc = ~0u;
    for (U k = 0; k < width; k++) {
      U word = records[i * width + k];
      for (U byte = 0; byte < 4; byte++)
        crc = CRC_TABLE.entries[(crc ^ word >> 8 * byte) & 255] ^ crc >> 8;
    }
    out[i] = ~crc;
  }
}

__device__ float mean(const float* values, U len) {
  float sum = 0;
  for (U k = 0; k < len; k++) sum += values[k];
  return sum / len;
}

KERNEL row_scores(U width, IN(float, x), OUT(float, out)) {
  U i = GX;
  if (i < out_len) {
    const float* row = x + i * width;
    float centre = mean(row, width), squares = 0, largest = -3.40282346e38f;
    for (U k = 0; k < width; k++) {
      squares += (row[k] - centre) * (row[k] - centre);
      largest = fmaxf(largest, row[k]);
    }
    out[i] = (largest - centre) / sqrtf(squares / width);
  }
}

KERNEL boxes(IN(float4, rays), IN(float4, cubes), OUT(float, out)) {
  U i = GX;
  if (i < out_len) {
    float4 ray = rays[i];
    float ix = 1 / (ray.x + .01f), iy = 1 / (ray.y + .01f), iz = 1 / (ray.z + .01f), nearest = 100;
    for (U k = 0; k < cubes_len / 4; k++) {
      float4 cube = cubes[k];
      float ax = cube.x * ix, ay = cube.y * iy, az = cube.z * iz, size = cube.w * .1f;
      float bx = (cube.x + size) * ix, by = (cube.y + size) * iy, bz = (cube.z + size) * iz;
      float enters = fmaxf(fmaxf(fminf(ax, bx), fminf(ay, by)), fminf(az, bz));
      float leaves = fminf(fminf(fmaxf(ax, bx), fmaxf(ay, by)), fmaxf(az, bz));
      if (enters <= leaves) nearest = fminf(nearest, enters);
    }
    out[i] = nearest;
  }
}

KERNEL binary_search(IN(U, sorted), IN(U, keys), OUT(U, out)) {
  U i = GX;
  if (i < out_len) {
    U key = keys[i] % sorted[sorted_len - 1], low = 0, high = sorted_len;
    while (low < high) {
      U middle = (low + high) / 2;
      if (sorted[middle] < key) low = middle + 1;
      else high = middle;
    }
    out[i] = low;
  }
}

KERNEL neighbours(IN(float4, queries), IN(float4, points), OUT(float, out)) {
  U i = GX;
  if (i < out_len) {
    float best[8];
    for (int k = 0; k < 8; k++) best[k] = 3.40282346e38f;
    for (U j = 0; j < points_len / 4; j++) {
      float4 p = points[j], q = queries[i];
      float dx = p.x - q.x, dy = p.y - q.y, dz = p.z - q.z, dw = p.w - q.w;
      float distance = dx * dx + dy * dy + dz * dz + dw * dw;
      if (distance < best[7]) {
        U at = 7;
        while (at > 0 && best[at - 1] > distance) {
          best[at] = best[at - 1];
          at--;
        }
        best[at] = distance;
      }
    }
    out[i] = best[7];
  }
}

KERNEL fir(IN(float, taps), IN(float, x), OUT(float, out)) {
  U i = GX;
  if (i < out_len) {
    out[i] = 0;
    for (U k = 0; k < taps_len; k++) out[i] += taps[k] * x[i + k];
  }
}

KERNEL collatz(OUT(U, out)) {
  U i = GX;
  if (i < out_len) {
    U n = i % 100000 + 1, steps = 0;
    while (n != 1) {
      n = n % 2 == 0 ? n / 2 : 3 * n + 1;
      steps++;
    }
    out[i] = steps;
  }
}
