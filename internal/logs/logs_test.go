package logs

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAFloodIsCountedAndHidesNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := Limit(Limit(slog.New(slog.NewTextHandler(&out, nil))))
		for i := range 1001 {
			if i == 1000 {
				time.Sleep(time.Second)
			}
			log.With("i", i).Warn("flood")
			log.InfoContext(Always, "wanted")
		}
		log.Error("rare")
		assert.Equal(t, Burst+1, strings.Count(out.String(), "flood"))
		assert.Equal(t, 1001, strings.Count(out.String(), "wanted"))
		assert.Contains(t, out.String(), "msg=flood i=1000 suppressed=980\n")
		assert.Contains(t, out.String(), "msg=rare\n")
	})
}
