"""Requests that the town's model answers, and what every error must look like."""

ENTITY = {"op": "entity", "id": "city0"}
HOP = {"op": "project", "relation": "lives_in", "inverse": True, "input": ENTITY}
BODY = {"query": HOP}


def error_of(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/json"
    assert response.json().keys() == {"error"}
    error = response.json()["error"]
    assert error.keys() == {"code", "message", "path"}
    assert error["message"]
    return error
