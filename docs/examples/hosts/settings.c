/* A function that reads the host's variables and calls its other functions.
 *
 * cc -std=c99 settings.c $(pkg-config --cflags --libs arrjit) */

#include <arrjit/arrjit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* This host's objects are its globals, each a number or a function. */
typedef struct global {
  const char *literal; /* its name, as the compiler quotes it */
  const char *source;
  double number;
} global;

static global globals[] = {
    {"'level'", "def level(x):\n    return gain * x + offset()\n", 0},
    {"'offset'", "def offset():\n    return 0.5\n", 0},
    {"'gain'", NULL, 2}};
static char scope, unknown;

static void *intern(void *context, const char *literal) {
  (void)context;
  for (size_t i = 0; i < sizeof globals / sizeof *globals; ++i)
    if (strcmp(globals[i].literal, literal) == 0)
      return &globals[i];
  return &unknown;
}

static int find(void *context, arrjit_question question, void *object,
                void *key, arrjit_answer *answer) {
  (void)context;
  if (question == ARRJIT_ASK_SCOPE) {
    answer->identity = answer->object = &scope;
    return 0;
  }
  global *found = question == ARRJIT_ASK_SELF   ? object
                  : question == ARRJIT_ASK_NAME ? key
                                                : NULL;
  if (!found || key == &unknown)
    return 0;
  answer->object = found;
  /* A function is compiled again when its text is another. */
  answer->identity = found->source;
  if (!found->source) {
    answer->value.kind = ARRJIT_VALUE_FLOAT;
    answer->value.as.real = found->number;
  }
  return 0;
}

static int describe(void *context, void *object,
                    arrjit_description *description) {
  (void)context;
  if (object == &scope) {
    description->kind = ARRJIT_OBJECT_MODULE;
  } else {
    description->kind = ARRJIT_OBJECT_FUNCTION;
    description->text = ((global *)object)->source;
    description->file = "settings";
  }
  return 0;
}

int main(void) {
  /* It takes no objects back, so it needs no other callback. */
  arrjit_host host = ARRJIT_INIT(arrjit_host);
  host.root = &globals[0];
  host.find = find;
  host.describe = describe;
  host.intern = intern;
  arrjit_call_options options = ARRJIT_INIT(arrjit_call_options);
  options.host = &host;

  arrjit_error *error = NULL;
  arrjit_module *module = NULL;
  arrjit_function *function = NULL;
  arrjit_module_declare("level(x)", NULL, &module, &error);
  if (!error)
    arrjit_module_find(module, NULL, &function, &error);

  for (int turn = 0; turn < 3 && !error; ++turn) {
    if (turn == 1)
      globals[2].number = 3;
    if (turn == 2)
      globals[1].source = "def offset():\n    return -gain\n";
    arrjit_value x = {.kind = ARRJIT_VALUE_FLOAT, .as.real = 10};
    arrjit_results *results;
    if (arrjit_call(function, &x, 1, &options, &results, &error) != ARRJIT_OK)
      break;
    printf("%g, variants: %d\n", arrjit_results_value(results, 0)->as.real,
           (int)arrjit_function_compilations(function));
    arrjit_results_free(results);
  }
  if (error)
    fprintf(stderr, "%s\n", error->formatted);
  arrjit_module_free(module);
  return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
