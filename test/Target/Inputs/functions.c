/* External functions for every way of linking. OpenCL C accepts them too. */

#ifdef __OPENCL_C_VERSION__
#define TABLE __constant
#else
#define TABLE static const
#endif

TABLE float weights[4] = {0.5F, 1.25F, -2.0F, 3.0F};

static float polynomial(float x) {
  float sum = 0;
  for (int i = 0; i < 4; ++i)
    sum = sum * x + weights[i];
  return sum;
}

/* A helper, a table, branches, and a division that only a branch makes safe. */
float shade(float x, int n) {
  if (n == 0)
    return -x;
  if (x < 0)
    return weights[n & 3];
  return polynomial(x) + (float)(100 / n);
}

/* A loop whose count depends on the element. */
int collatz(unsigned char start) {
  int steps = 0;
  for (unsigned n = start; n > 1; ++steps)
    n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}
