"""The serving page, and the part of a data-centre device's page that leads to it."""

from playwright.sync_api import expect


def test_the_page_sizes_a_load_and_draws_measured_and_predicted_marks(page, project_site):
    page.goto(f"{project_site}serving/?model=gpt-oss-120b")
    expect(page.locator("#verdict")).to_contain_text("to 64 users")
    assert page.locator("#curves svg .mark").count() and page.locator("#curves svg .hollow").count()
    expect(page.locator("#curves")).to_contain_text("at least 20")

    page.get_by_label("Users at once").fill("3000")
    expect(page.locator("#verdict")).to_contain_text("to 3,000 users")
    assert "concurrency=3000" in page.url and page.evaluate("localStorage.length") == 0
    page.get_by_label("Least tok/s").fill("9000")
    expect(page.locator("#verdict")).to_contain_text("fails")
    expect(page.get_by_role("heading", name="The nearest setups")).to_be_visible()
    page.get_by_label("Prompt tokens").fill("many")
    expect(page.locator("#verdict")).to_contain_text("will not do")


def test_a_data_centre_device_opens_with_serving_and_each_setup_leads_to_its_command(page, project_site):
    page.goto(f"{project_site}hardware/h100-80gb/")
    expect(page.locator("main h2").first).to_have_text("Serving 64 users")
    page.get_by_role("link", name="Size it for your own load").click()
    expect(page.locator("#verdict")).to_contain_text("H100")
    command = page.locator("#result pre").inner_text()
    page.locator("#setups a").first.click()
    expect(page.get_by_text("All users together")).to_be_visible()
    expect(page.locator("#result pre").first).to_have_text(command)


def test_a_serving_answer_leads_to_its_models_measured_runs(page, project_site):
    page.goto(f"{project_site}serving/?model=qwen3-32b&concurrency=200")
    page.get_by_role("link", name="The measured runs of Qwen3-32B").click()
    expect(page.locator("#table")).to_contain_text("H100")
