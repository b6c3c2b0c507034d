#include "preload/base/lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void lock_acquire(void) {
    pthread_mutex_lock(&mutex);
}

void lock_release(void) {
    pthread_mutex_unlock(&mutex);
}
