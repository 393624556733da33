package serve

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

func TestTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/serve.md")
	require.NoError(t, err)
	blocks := func(language string) [][][]byte {
		found := regexp.MustCompile("(?s)```"+language+"\r?\n(.*?)```").FindAllSubmatch(manual, -1)
		require.NotEmpty(t, found)
		return found
	}
	for _, s := range defaults().settings() {
		assert.Regexp(t, "(?m)^\\| [^|]*`"+s.key+"`", string(manual))
	}

	result, stop := start(t, "")
	g := dial(t)
	for _, block := range blocks("textproto") {
		m := new(pb.FromGame)
		require.NoError(t, prototext.Unmarshal(block[1], m))
		m.Id = 1
		answer := g.ask(t, m)
		if answer.GetEvents() != nil {
			answer = g.read(t)
		}
		assert.Nil(t, answer.GetRefusal())
	}
	stop()
	require.NotNil(t, g.read(t).GetGoodbye())
	require.NoError(t, g.Close())
	require.NoError(t, <-result)

	for _, block := range blocks("toml") {
		_, err := load(t, string(block[1]))
		assert.NoError(t, err)
	}
}
