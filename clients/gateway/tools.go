package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const mostTools = 10_000

// A listing is a tool whose schemas stay as they were written. It has no _meta, which may point at what the gateway does not serve.
type listing struct {
	Name, Title, Description  string
	Annotations               *mcp.ToolAnnotations
	Icons                     []mcp.Icon
	InputSchema, OutputSchema json.RawMessage
}

// readTools replaces the list, or leaves it if any page fails.
func (u *upstream) readTools(ctx context.Context, s *session) error {
	var tools []*mcp.Tool
	var cursor *string
	seen, followed := map[string]bool{}, map[string]bool{}
	for pages := 0; ; pages++ {
		page, next, err := u.readPage(ctx, s, cursor)
		if _, refused := errors.AsType[*jsonrpc.Error](err); refused && cursor != nil && *cursor == "" {
			break // this server writes "" for the end
		} else if err != nil {
			return err
		} else if len(seen) > mostTools || pages > mostTools {
			return fmt.Errorf("it lists more than %d tools", mostTools)
		}
		before := len(seen)
		for _, l := range page {
			var schema struct{ Type string }
			t := &mcp.Tool{Name: u.Prefix + l.Name, Title: l.Title, Description: l.Description, Annotations: l.Annotations, Icons: l.Icons, InputSchema: l.InputSchema}
			if len(l.OutputSchema) > 0 && string(l.OutputSchema) != "null" {
				t.OutputSchema = l.OutputSchema
			}
			switch {
			case seen[l.Name] || l.Name == "":
			case json.Unmarshal(l.InputSchema, &schema) != nil || schema.Type != "object": // a client would refuse the whole list
				u.leaveOut(t, "its input schema is not of type object")
			case !u.owns(t.Name):
				u.leaveOut(t, "its name starts with another upstream's prefix")
			default:
				tools = append(tools, t)
			}
			seen[l.Name] = true
		}
		if next == nil || followed[*next] && len(seen) == before { // such a server may also start over
			break
		}
		cursor, followed[*next] = next, true
	}
	u.tools.Store(new(slices.Clip(tools)))
	return nil
}

func (u *upstream) leaveOut(t *mcp.Tool, why string) {
	if _, said := u.leftOut.LoadOrStore(t.Name, true); !said {
		u.log.Warn("a tool is left out, since "+why, "tool", t.Name)
	}
}

type cursorKey struct{}

// exactCursor has the cursor that the SDK would leave out, since it is empty.
type exactCursor struct {
	*mcp.ListToolsParams
	Cursor string `json:"cursor"`
}

// exactLists sends a list's cursor as it was given, and keeps the SDK from answering out of its cache, where no tap would see it.
func exactLists(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		cursor, _ := ctx.Value(cursorKey{}).(*string)
		if params, lists := req.GetParams().(*mcp.ListToolsParams); lists && cursor != nil {
			req = &mcp.ClientRequest[mcp.Params]{Session: req.GetSession().(*mcp.ClientSession), Params: &exactCursor{params, *cursor}}
		}
		res, err := next(ctx, method, req)
		if list, is := res.(*mcp.ListToolsResult); is && list != nil {
			list.TTLMs = 0
		}
		return res, err
	}
}

// readPage takes nil for the first page, and returns nil after the last.
func (u *upstream) readPage(ctx context.Context, s *session, cursor *string) (_ []listing, next *string, _ error) {
	ctx, wire := tapped(context.WithValue(ctx, cursorKey{}, cursor))
	_, err := s.ListTools(ctx, &mcp.ListToolsParams{})
	if err != nil {
		return nil, nil, err
	}
	reply := wire.reply()
	if reply == nil {
		return nil, nil, errors.New("its list could not be read")
	}
	var page struct{ Tools []listing }
	var exact struct{ NextCursor *string }
	err = errors.Join(json.Unmarshal(u.secrets.hide(reply.Result), &page), json.Unmarshal(reply.Result, &exact))
	return page.Tools, exact.NextCursor, err
}
