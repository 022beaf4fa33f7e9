/* Functions with pointers and effects. The tests read the prototypes from here.
 */

#include <stddef.h>
#include <stdint.h>

/* extern */
int divide(int a, int b, int *remainder, _Bool *exact) {
  *remainder = a % b;
  *exact = *remainder == 0;
  return a / b;
}

/* extern */
void advance(double *position, double step) { *position += step; }

/* extern */
void smooth(size_t n, const float in[n], float out[n]) {
  for (size_t i = 0; i < n; ++i)
    out[i] = in[i > 0 ? i - 1 : i] + 2 * in[i];
}

/* extern */
void halve(int n, const float in[n], float gain, float out[n / 2], int *made) {
  for (*made = 0; *made < n / 2; ++*made)
    out[*made] = gain * in[2 * *made];
}

/* extern */
void ramp(int n, int16_t out[n], int16_t first) {
  for (int i = 0; i < n; ++i)
    out[i] = (int16_t)(first + i);
}

/* extern */
void accumulate(int n, int32_t row[n]) {
  for (int i = 1; i < n; ++i)
    row[i] += row[i - 1];
}

/* extern */
void layer(int m, int n, const double weights[m][n], const double x[n],
           double y[m]) {
  for (int i = 0; i < m; ++i)
    for (int j = 0; j < n; ++j)
      y[i] += weights[i][j] * x[j];
}

/* Gives the stride too, which shows whether the block was copied. */
int trace(const uint8_t *block, ptrdiff_t stride, int64_t *seen) {
  *seen = stride;
  return block[0] + block[stride + 1] + block[2 * stride + 2];
}

/* What follows keeps state, so it needs a library or an object file. */

enum { capacity = 1 << 18 };
static int32_t seen[capacity];
static int32_t count;

/* extern pure=False */
int32_t note(int32_t value) {
  int32_t place = __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
  seen[place % capacity] = value;
  return value;
}

/* extern thread_safe=False */
int32_t ticket(int32_t unused) { return count++; }

/* extern pure=False */
void note_only(int32_t value) { note(value); }

/* Gives what was noted, and forgets it. */
int32_t take_notes(int32_t *notes) {
  int32_t taken = count;
  for (count = 0; count < taken; ++count)
    notes[count] = seen[count];
  count = 0;
  return taken;
}

/* extern */
double scaled(double x, void *factor) {
  return factor ? x * *(double *)factor : -1;
}
