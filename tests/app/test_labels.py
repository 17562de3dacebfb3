from tests.app.regions import Shop, warehouse


def test_a_question_about_metrics_understands_a_new_label_of_a_value_at_once(service):
    shop = Shop(service, warehouse(), policies=None)

    def revenue(city):
        return shop.ask(service, f"revenue for {city} in March 2025 vs February 2025")["result"]["values"]

    before = revenue("Berlin")
    labels = {"columns": {"city": {"labels": {"Berlin": "Spreeathen"}}}}
    service.patch(f"/v1/tables/{shop.tables['customers']}", json=labels).raise_for_status()
    assert revenue("Spreeathen") == before != []
