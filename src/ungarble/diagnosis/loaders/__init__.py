"""The tensor checks: what only a loader's samples as a whole can show, with no model.

Each check proposes candidates, as the searches of a scan do, and the decision makes the groups.
`examination` runs the checks, `outcome` says which groups fail, and `messages` words the result.
"""
