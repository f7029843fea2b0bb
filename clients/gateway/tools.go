package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxTools = 10_000

// A listedTool is a tool whose schemas stay as they were written. It has no _meta, which may point at what the gateway does not serve.
type listedTool struct {
	Name, Title, Description  string
	Annotations               *mcp.ToolAnnotations
	Icons                     []mcp.Icon
	InputSchema, OutputSchema jsontext.Value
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
		} else if len(seen) > maxTools || pages > maxTools {
			return fmt.Errorf("it lists more than %d tools", maxTools)
		}
		before := len(seen)
		for _, l := range page {
			var schema struct{ Type string }
			t := &mcp.Tool{
				Name: u.Prefix + l.Name, Title: l.Title, Description: l.Description,
				Annotations: l.Annotations, Icons: l.Icons, InputSchema: l.InputSchema,
			}
			if len(l.OutputSchema) > 0 && string(l.OutputSchema) != "null" {
				t.OutputSchema = l.OutputSchema
			}
			switch {
			case seen[l.Name] || l.Name == "":
			case unmarshal(l.InputSchema, &schema) != nil || schema.Type != "object": // a client would refuse the whole list
				u.warnLeftOut(t, "its input schema is not of type object")
			case !u.owns(t.Name):
				u.warnLeftOut(t, "its name starts with another upstream's prefix")
			default:
				tools = append(tools, t)
			}
			seen[l.Name] = true
		}
		if next == nil || followed[*next] && len(seen) == before { // a server that writes "" for the end may start over when it is sent that
			break
		}
		cursor = next
		followed[*next] = true
	}
	u.tools.Store(new(slices.Clip(tools)))
	return nil
}

func (u *upstream) warnLeftOut(t *mcp.Tool, why string) {
	if _, warned := u.leftOut.LoadOrStore(t.Name, true); !warned {
		u.log.Warn("a tool is left out, since "+why, "tool", t.Name)
	}
}

type cursorKey struct{}

// exactCursor is a request's parameters with a cursor that is sent even if it is empty. The SDK would leave that out.
type exactCursor struct {
	*mcp.ListToolsParams
	Cursor string `json:"cursor"`
}

// exactLists sends a list's cursor as it was given, and keeps the SDK from answering out of its cache, where no tap would see it.
func exactLists(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		cursor, _ := ctx.Value(cursorKey{}).(*string)
		if params, isList := req.GetParams().(*mcp.ListToolsParams); isList && cursor != nil {
			req = &mcp.ClientRequest[mcp.Params]{Session: req.GetSession().(*mcp.ClientSession), Params: &exactCursor{params, *cursor}}
		}
		res, err := next(ctx, method, req)
		if list, ok := res.(*mcp.ListToolsResult); ok && list != nil {
			list.TTLMs = 0
		}
		return res, err
	}
}

// readPage takes a nil cursor for the first page, and returns a nil cursor after the last.
func (u *upstream) readPage(ctx context.Context, s *session, cursor *string) (_ []listedTool, next *string, _ error) {
	ctx, tap := withTap(context.WithValue(ctx, cursorKey{}, cursor))
	_, err := s.ListTools(ctx, &mcp.ListToolsParams{})
	if err != nil {
		return nil, nil, err
	}
	reply := tap.reply()
	if reply == nil {
		return nil, nil, errors.New("its list could not be read")
	}
	var page struct{ Tools []listedTool }
	var exact struct{ NextCursor *string }
	err = errors.Join(unmarshal(u.secrets.hide(reply.Result), &page), unmarshal(reply.Result, &exact))
	return page.Tools, exact.NextCursor, err
}
