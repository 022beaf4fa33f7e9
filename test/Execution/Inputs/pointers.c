/* Functions whose prototypes do not say how far they go from a pointer. */

#include <string.h>

typedef struct {
  double value, error;
} estimate;

typedef struct {
  float table[8];
} lookup;

/* Like GSL's gsl_sf_bessel_Jn_array, it starts at the far end. */
int powers(int nmin, int nmax, double x, double *result_array) {
  for (int n = nmax; n >= nmin; --n)
    result_array[n - nmin] = x * n;
  return 0;
}

double total(double *x, int n) {
  double sum = 0;
  while (n-- > 0)
    sum += *x++;
  return sum;
}

double total_error(const estimate *all, int n) {
  double sum = 0;
  while (n-- > 0)
    sum += all++->error;
  return sum;
}

void second(float x, float *first, float *pair) { *first = pair[1] = x; }

void spell(int n, char *text) { memset(text, 'a', n); }

__attribute__((noinline)) static void fill(int *to, int n) {
  while (n-- > 0)
    to[n] = n;
}

void delegate(int n, int *out) { fill(out, n); }

float look_up(const lookup *in, int k) { return in->table[k & 7]; }

void measure(double x, estimate *result) {
  result->value = x;
  result->error = x / 2;
}

int around(int (*inner)(int), int x, int *kept) {
  *kept = x;
  return inner(x + 1);
}
