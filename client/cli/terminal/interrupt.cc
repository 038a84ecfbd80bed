#include "client/cli/terminal/interrupt.h"

#include <semaphore.h>

namespace orrery::cli {
namespace {

/// Cancelling a call is not safe inside a signal handler, so the handler only wakes a thread.
sem_t interrupts;

}  // namespace

Interrupt::Interrupt() {
  sem_init(&interrupts, 0, 0);
  watcher_ = std::jthread([this](const std::stop_token& closing) {
    while (!closing.stop_requested()) {
      if (sem_wait(&interrupts) == 0) {
        const std::scoped_lock lock(mutex_);
        current_.request_stop();
      }
    }
  });
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&interrupts); };
  sigaction(SIGINT, &action, &previous_);
}

Interrupt::~Interrupt() {
  sigaction(SIGINT, &previous_, nullptr);
  watcher_.request_stop();
  sem_post(&interrupts);
}

std::stop_token Interrupt::NewToken() {
  const std::scoped_lock lock(mutex_);
  current_ = {};
  return current_.get_token();
}

}  // namespace orrery::cli
