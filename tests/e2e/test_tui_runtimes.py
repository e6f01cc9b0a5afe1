"""The view's first screen on the runtimes that need a large toolchain."""

import re

import test_tui


class FirstScreen(test_tui.ViewCase):
    def test_go(self):
        target = self.start("go/go_send_under_lock")
        view = self.open(target.pid)
        sends = self.line(target, "func deliver")
        screen = view.expect(rf"^>!main\.publisher +task \d+ .*{sends}$",
                             r"holds .*, taken at go_send_under_lock\.go:\d+")
        holder = re.search(r"!main\.publisher +(task \d+)", screen)[1]
        view.press("j")
        view.expect(rf"^> main\.subscriber +task \d+ .* {holder} ",
                    r"took it at go_send_under_lock\.go:\d+")

    def test_java(self):
        self.open(self.start("jvm/JavaLockAndMonitor").pid).expect(
            r"^.!evictor .*Metrics +reporter .*JavaLockAndMonitor\.java:\d+$",
            r"^.!reporter .*ReentrantLock +evictor .*JavaLockAndMonitor\.java:\d+$", r"^ Hint: ")
