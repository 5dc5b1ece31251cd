// The kernels of everyday.rs, line for line.

KERNEL saxpy(float a, IN(float, x), IN(float, y), OUT(float, out)) {
  U i = GX;
  if (i < out_len) out[i] = a * x[i] + y[i];
}

KERNEL stencil(U n, IN(float, x), OUT(float, out)) {
  U i = GX, j = GY, k = GZ;
  if (i > 0 && j > 0 && k > 0 && i < n - 1 && j < n - 1 && k < n - 1) {
    U c = (k * n + j) * n + i;
    out[c] = (x[c - 1] + x[c + 1] + x[c - n] + x[c + n] + x[c - n * n] + x[c + n * n]) / 6.f;
  }
}

KERNEL nbody(IN(float4, x), OUT(float, out)) {
  U i = GX;
  if (i < out_len) {
    float4 p = x[i];
    float ax = 0, ay = 0, az = 0;
    for (U j = 0; j < x_len / 4; j++) {
      float4 q = x[j];
      float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
      float r = 1.f / sqrtf(dx * dx + dy * dy + dz * dz + .01f), s = q.w * r * r * r;
      ax += dx * s;
      ay += dy * s;
      az += dz * s;
    }
    out[i] = fabsf(ax) + fabsf(ay) + fabsf(az);
  }
}

KERNEL matmul(U n, IN(float, x), IN(float, y), OUT(float, out)) {
  U c = GX, r = GY;
  if (r < n && c < n) {
    float sum = 0;
    for (U k = 0; k < n; k++) sum += x[r * n + k] * y[k * n + c];
    out[r * n + c] = sum;
  }
}

KERNEL tiled(U n, IN(float, x), IN(float, y), OUT(float, out)) {
  __shared__ float left[16][16], right[16][16];
  U lx = threadIdx.x, ly = threadIdx.y, c = GX, r = GY;
  float sum = 0;
  for (U start = 0; start < n; start += 16) {
    left[ly][lx] = x[r * n + start + lx];
    right[ly][lx] = y[(start + ly) * n + c];
    __syncthreads();
    for (U k = 0; k < 16; k++) sum += left[ly][k] * right[k][lx];
    __syncthreads();
  }
  out[r * n + c] = sum;
}

__device__ float cdf(float d) {
  float k = 1.f / (1.f + .2316419f * fabsf(d));
  float p = .3989423f * expf(-.5f * d * d) * k *
            (.31938153f + k * (-.35656378f + k * (1.7814779f + k * (-1.8212559f + k * 1.3302744f))));
  return d > 0 ? 1 - p : p;
}

KERNEL options(IN(float, x), IN(float, y), OUT(float, out)) {
  U i = GX;
  if (i < out_len) {
    float s = x[i] * 20 + 10, k = y[i] * 20 + 10, sum = 0;
    for (int step = 1; step < 33; step++) {
      float t = step * .1f, d = (logf(s / (k + t)) + .065f * t) / (.3f * sqrtf(t));
      sum += s * cdf(d) - k * expf(-.02f * t) * cdf(d - .3f * sqrtf(t));
    }
    out[i] = sum;
  }
}

KERNEL mandelbrot(U n, OUT(float, out)) {
  U c = GX, r = GY;
  if (r < n && c < n) {
    float cx = (float)c / n * 3 - 2, cy = (float)r / n * 3 - 1.5f, x = 0, y = 0;
    U count = 0;
    while (count < 256 && x * x + y * y < 4) {
      float next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
      count++;
    }
    out[r * n + c] = count;
  }
}

KERNEL spmv(IN(U, starts), IN(U, columns), IN(float, x), IN(float, y), OUT(float, out)) {
  U i = GX;
  if (i < out_len) {
    float sum = 0;
    for (U k = starts[i], end = starts[i + 1]; k < end; k++) sum += x[k] * y[columns[k]];
    out[i] = sum;
  }
}

__device__ U hash(U v) {
  U s = v * 747796405u + 2891336453u, w = ((s >> ((s >> 28) + 4)) ^ s) * 277803737u;
  return (w >> 22) ^ w;
}

KERNEL sampling(OUT(float, out)) {
  U i = GX;
  if (i < out_len) {
    U state = i;
    float sum = 0;
    for (int k = 0; k < 64; k++) {
      state = hash(state);
      float u = (state >> 8) / 16777216.f, a = u * 6.2831855f;
      sum += powf(fmaxf(sinf(a) * cosf(a), 0), 2.2f) + tanhf(u) + (float)((int)(u * 100) % 7);
    }
    out[i] = sum;
  }
}

KERNEL blur(int n, IN(float, x), IN(float, y), OUT(float, out)) {
  int c = GX, r = GY;
  if (r < n && c < n) {
    float sum = 0;
    for (int dy = -4; dy <= 4; dy++)
      for (int dx = -4; dx <= 4; dx++) {
        int at = min(max(r + dy, 0), n - 1) * n + min(max(c + dx, 0), n - 1);
        sum += x[at] * y[(dy + 4) * 9 + dx + 4];
      }
    out[r * n + c] = sum;
  }
}

KERNEL median(U n, IN(float, x), OUT(float, out)) {
  U c = GX, r = GY;
  if (r + 4 < n && c + 4 < n) {
    float w[25];
    for (int k = 0; k < 25; k++) w[k] = x[(r + k / 5) * n + c + k % 5];
    for (int a = 0; a < 13; a++)
      for (int b = a + 1; b < 25; b++) {
        float low = fminf(w[a], w[b]), high = fmaxf(w[a], w[b]);
        w[a] = low;
        w[b] = high;
      }
    out[r * n + c] = w[12];
  }
}

KERNEL splat(IN(float, x), IN(float, y), OUT(float, out)) {
  U i = GX;
  if (i < x_len) {
    U c = x[i] * 1000, r = y[i] * 1000;
    for (int dy = 0; dy < 3; dy++)
      for (int dx = 0; dx < 3; dx++) atomicAdd(out + (r + dy) * 1024 + c + dx, 1.f);
  }
}

