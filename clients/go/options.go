package precept

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ListOptions returns one page of what is open for a principal now. It allows nothing.
func (c *Client) ListOptions(ctx context.Context, req *preceptv1.ListOptionsRequest) (*preceptv1.ListOptionsResponse, error) {
	return send(ctx, c, 0, preceptv1.NewDecisionServiceClient(c.Conn()).ListOptions, req)
}

// AllOptions yields the options of every page, and asks for each page when it is reached. An error is the last item.
func (c *Client) AllOptions(ctx context.Context, req *preceptv1.ListOptionsRequest) iter.Seq2[*preceptv1.Option, error] {
	return func(yield func(*preceptv1.Option, error) bool) {
		next := &preceptv1.ListOptionsRequest{}
		proto.Merge(next, req)
		for {
			page, err := c.ListOptions(ctx, next)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, option := range page.GetOptions() {
				if !yield(option, nil) {
					return
				}
			}
			next.PageToken = page.GetNextPageToken()
			if next.PageToken == "" {
				return
			}
		}
	}
}
