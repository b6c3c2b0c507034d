#include "preload/base/reentry.h"

_Thread_local bool reentry_is_held;
