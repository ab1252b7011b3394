package action

// Bind checks a call's arguments against the action's input, and sets its Params.
func Bind(a *Action, call *Call) (err error) {
	arguments := call.Arguments
	if a.Rewrite != nil {
		if arguments, err = a.Rewrite(call); err != nil {
			return err
		}
	}
	call.Params, err = a.InputFor(call.Caller).Bind(arguments, call.Caller)
	return err
}
