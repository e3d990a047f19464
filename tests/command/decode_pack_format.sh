#!/bin/bash
# A pack that the first release wrote still gives its call sites, though its binary is gone.
# shellcheck source=tests/support/common.sh
. "$UTRACE_SRC/tests/support/common.sh"

expect_status 0 utrace decode --utc --call-site "$UTRACE_SRC/tests/formats/pack-1.utrace"
expect_empty err
diff - out <<'END'
2026-12-25 20:38:57.293562577 13 log: start at main (driver.c:11, driver+0x117d)
2026-12-25 20:38:57.293563089 13 log: ring at ring_doorbell (driver.c:5, driver+0x1146)
2026-12-25 20:38:57.293563339 13 log: wild at 0x1234
END
