// Eight kernels of ../kernels/everyday.rs, each over the columns `lo..hi` of row `r`.
#define U unsigned int
#define IN uniform const float* uniform
#define OUT uniform float* uniform
#define ROW                                                                                                \
  uniform int lo, uniform int hi, uniform int r, uniform int n, IN x, IN y, uniform const int *uniform st, \
      uniform const int *uniform col, OUT o
export void nbody(ROW) {
  foreach (i = lo ... hi) {
    float px = x[4 * i], py = x[4 * i + 1], pz = x[4 * i + 2], ax = 0, ay = 0, az = 0;
    for (uniform int j = 0; j < n; j++) {
      float dx = x[4 * j] - px, dy = x[4 * j + 1] - py, dz = x[4 * j + 2] - pz;
      float q = 1.f / sqrt(dx * dx + dy * dy + dz * dz + .01f);
      float s = x[4 * j + 3] * q * q * q;
      ax += dx * s;
      ay += dy * s;
      az += dz * s;
    }
    o[i] = abs(ax) + abs(ay) + abs(az);
  }
}
export void matmul(ROW) {
  foreach (c = lo ... hi) {
    float s = 0;
    for (uniform int k = 0; k < n; k++) s += x[r * n + k] * y[k * n + c];
    o[r * n + c] = s;
  }
}
inline float cdf(float d) {
  float k = 1.f / (1.f + .2316419f * abs(d));
  float p = .3989423f * exp(-.5f * d * d) * k *
            (.31938153f + k * (-.35656378f + k * (1.7814779f + k * (-1.8212559f + k * 1.3302744f))));
  return d > 0 ? 1 - p : p;
}
export void options(ROW) {
  foreach (i = lo ... hi) {
    float s = x[i] * 20 + 10, k = y[i] * 20 + 10, sum = 0;
    for (uniform int e = 1; e < 33; e++) {
      uniform float t = e * .1f;
      float d = (log(s / (k + t)) + .065f * t) / (.3f * sqrt(t));
      sum += s * cdf(d) - k * exp(-.02f * t) * cdf(d - .3f * sqrt(t));
    }
    o[i] = sum;
  }
}
export void mandelbrot(ROW) {
  foreach (c = lo ... hi) {
    float cx = (float)c / n * 3 - 2, cy = (float)r / n * 3 - 1.5f, a = 0, b = 0;
    int t = 0;
    while (t < 256 && a * a + b * b < 4) {
      float nx = a * a - b * b + cx;
      b = 2 * a * b + cy;
      a = nx;
      t++;
    }
    o[r * n + c] = t;
  }
}
export void spmv(ROW) {
  foreach (i = lo ... hi) {
    float s = 0;
    for (int k = st[i], e = st[i + 1]; k < e; k++) s += x[k] * y[col[k]];
    o[i] = s;
  }
}
inline U hsh(U v) {
  U s = v * 747796405u + 2891336453u;
  U w = ((s >> ((s >> 28) + 4)) ^ s) * 277803737u;
  return (w >> 22) ^ w;
}
export void sampling(ROW) {
  foreach (i = lo ... hi) {
    U t = i;
    float sum = 0;
    for (uniform int k = 0; k < 64; k++) {
      t = hsh(t);
      float u = (int)(t >> 8) / 16777216.f;
      float a = u * 6.2831855f;
      float m = sin(a) * cos(a), e = exp(2 * u);
      sum += (m > 0 ? pow(m, 2.2f) : 0.f) + (e - 1) / (e + 1) + (float)((int)(u * 100) % 7);
    }
    o[i] = sum;
  }
}
export void blur(ROW) {
  foreach (c = lo ... hi) {
    float s = 0;
    for (uniform int dy = -4; dy <= 4; dy++)
      for (uniform int dx = -4; dx <= 4; dx++)
        s += x[min(max(r + dy, 0), n - 1) * n + min(max(c + dx, 0), n - 1)] * y[(dy + 4) * 9 + dx + 4];
    o[r * n + c] = s;
  }
}
export void median(ROW) {
  if (r + 4 < n)
    foreach (c = lo ... hi - 4) {
      float w[25];
      for (uniform int k = 0; k < 25; k++) w[k] = x[(r + k / 5) * n + c + k % 5];
      for (uniform int a = 0; a < 13; a++)
        for (uniform int b = a + 1; b < 25; b++) {
          float l = min(w[a], w[b]), h = max(w[a], w[b]);
          w[a] = l;
          w[b] = h;
        }
      o[r * n + c] = w[12];
    }
}
