package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/node"
)

// Client asks the admin port of another process.
type Client struct {
	URL   string // or host:port, for HTTP
	Token string
}

// Explain is [node.Inspector.Explain].
func (c Client) Explain(ctx context.Context, player string, object uint64) (e node.Explanation, err error) {
	const longestAnswer = 1 << 20
	base, query := strings.TrimSuffix(c.URL, "/"), url.Values{"player": {player}, "object": {strconv.FormatUint(object, 10)}}
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/api/explain?"+query.Encode(), nil)
	if err != nil {
		return e, err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return e, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	switch {
	case err != nil:
		return e, err
	case response.StatusCode != http.StatusOK:
		return e, fmt.Errorf("%.300s (HTTP %d)", wire.Printable(strings.TrimSpace(string(body))), response.StatusCode)
	}
	if err := json.Unmarshal(body, &e); err != nil {
		return e, fmt.Errorf("the answer is not an admin port's: %w", err)
	}
	return e, nil
}
